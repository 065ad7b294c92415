import numpy as np
import pytest

from support import media
from support.bags import join_bags, write_bag
from surg_assist.errors import InputError
from surg_assist.frames.sources import open_source

PICTURES = media.pictures(4)


def check(path, count=4):
    frames = list(open_source(path))
    assert [frame.index for frame in frames] == list(range(count))
    np.testing.assert_array_equal(frames[3].image, PICTURES[3])
    assert (frames[3].stamp_ns, frames[3].frame_id) == (100_120_000_000, "scope")
    assert frames[0].camera.ray(192, 108) == (0, 0, 1)


@pytest.mark.parametrize(
    ("name", "storage", "compression"),
    [
        *(("bag", "MCAP", mode) for mode in (None, "STORAGE", "FILE", "MESSAGE")),
        *(("bag", "SQLITE3", mode) for mode in (None, "FILE", "MESSAGE")),
        *(("one.bag", None, mode) for mode in (None, "LZ4", "BZ2")),
    ],
)
def test_every_storage_and_compression(tmp_path, name, storage, compression):
    check(write_bag(tmp_path / name, PICTURES, None, storage, compression))


@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", "mcap"), ("SQLITE3", "db3")])
def test_a_bare_file_and_a_split_bag(tmp_path, storage, suffix):
    first = write_bag(tmp_path / "a", PICTURES, storage=storage)
    check(first / f"a.{suffix}")
    check(join_bags(first, write_bag(tmp_path / "b", PICTURES, storage=storage, first=101)), 8)


def frames_before_the_damage(path, file, share):
    whole = file.read_bytes()
    file.write_bytes(whole[: int(len(whole) * share)])
    frames = []
    with pytest.raises(InputError, match=f"{file.name} is cut short"):
        frames.extend(open_source(path))
    for index, frame in enumerate(frames):
        np.testing.assert_array_equal(frame.image, PICTURES[index % 4])
        assert frame.camera.ray(192, 108) == (0, 0, 1)
    return len(frames)


@pytest.mark.parametrize("listed", [True, False], ids=["cut short", "recorder killed"])
@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", "mcap"), ("SQLITE3", "db3")])
def test_an_unfinished_bag_gives_its_frames_and_then_an_error(tmp_path, storage, suffix, listed):
    bag = write_bag(tmp_path / "a", PICTURES * 5, storage=storage)
    if not listed:
        (bag / "metadata.yaml").unlink()
    assert 8 <= frames_before_the_damage(bag, bag / f"a.{suffix}", 2 / 3) <= 13


@pytest.mark.parametrize(("compression", "least"), [(None, 13), ("LZ4", 10), ("BZ2", 10)])
def test_an_unfinished_ros_1_bag_does_too(tmp_path, compression, least):
    bag = write_bag(tmp_path / "a.bag", PICTURES * 5, compression=compression)
    assert least <= frames_before_the_damage(bag, bag, 2 / 3) <= 13


def test_a_cut_before_the_first_image_is_named(tmp_path):
    bag = write_bag(tmp_path / "a.bag", PICTURES)
    assert frames_before_the_damage(bag, bag, 0.1) == 0


def test_a_database_may_have_any_name(tmp_path):
    check(write_bag(tmp_path / "a", PICTURES, storage="SQLITE3").rename(tmp_path / "case #1?"))


def test_a_sound_database_needs_no_metadata(tmp_path):
    (write_bag(tmp_path / "a", PICTURES, storage="SQLITE3") / "metadata.yaml").unlink()
    check(tmp_path / "a")


@pytest.mark.parametrize("name", ["a.bag", "a.db3", "a.mcap"])
@pytest.mark.parametrize("content", [b"", b"#ROSBAG V2.0\n" + b"\xff" * 99, b"words " * 99])
def test_a_file_that_is_no_bag_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: "):
        open_source(tmp_path / name)


def test_a_zero_stamp_is_replaced_on_the_cameras_clock(tmp_path):
    stamps = [7_000_000_000, 0, 7_080_000_000, 0]
    frames = list(open_source(write_bag(tmp_path / "a", PICTURES, stamps, jpeg=True)))
    assert [frame.stamp_ns for frame in frames] == [7 * 10**9 + 40_000_000 * i for i in range(4)]
    assert [frame.substituted for frame in frames] == [False, True, False, True]


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("aruco_images.bag", ""),
        ("fiducial_board_611.bag", ""),
        ("rerun_sample.mcap", "image"),
        ("rerun_sample.mcap", "compressed_image"),
    ],
)
def test_real_bags_are_read(data, name, topic):
    source = open_source(data / "bags" / name, topic=topic)
    assert len(list(source)) == source.length > 0


@pytest.mark.parametrize(
    ("name", "topic", "cause"),
    [
        ("ait_images", "", "2x2 image is too small"),
        ("rerun_sample.mcap", "", "/compressed_image, /image"),
    ],
)
def test_real_bags_that_cant_be_used_say_why(data, name, topic, cause):
    with pytest.raises(InputError, match=cause):
        list(open_source(data / "bags" / name, topic=topic))
