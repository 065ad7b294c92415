import numpy as np
import pytest
import zstandard
from rosbags.typesys import Stores

from support import media, videos
from support.bags import join_bags, message, raw_image, store, write_bag, write_messages
from surg_assist.errors import InputError
from surg_assist.frames.frame import BadFrame
from surg_assist.frames.sources import open_source, spread_frames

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


def two_parts(tmp_path, storage, suffix):
    """A folder of parts, with no listing."""
    folder = tmp_path / "parts"
    folder.mkdir()
    for number, name in enumerate(["case_9", "case_10"]):
        path = tmp_path / (f"{name}.bag" if suffix == "bag" else name)
        write_bag(path, PICTURES, storage=storage, first=100 + number)
        part = path if suffix == "bag" else path / f"{name}.{suffix}"
        part.rename(folder / part.name)
    return folder


def compress(part, share=1.0):
    data = zstandard.compress(part.read_bytes())
    part.with_name(f"{part.name}.zstd").write_bytes(data[: int(share * len(data))])


def test_the_parts_of_a_split_ros_1_recording(tmp_path):
    folder = two_parts(tmp_path, None, "bag")
    check(folder, 8)
    (folder / "case_10.bag").rename(folder / "case_10.bag.active")
    check(folder, 8)


@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", "mcap"), ("SQLITE3", "db3")])
def test_compressed_parts_as_a_killed_recorder_leaves_them(tmp_path, storage, suffix):
    folder = two_parts(tmp_path, storage, suffix)
    (folder / "metadata.yaml").touch()
    compress(folder / f"case_9.{suffix}")
    (folder / f"case_9.{suffix}").unlink()
    compress(folder / f"case_10.{suffix}", share=0.5)
    check(folder, 8)
    check(folder / f"case_9.{suffix}.zstd")


def test_compressed_messages_need_no_metadata(tmp_path):
    (write_bag(tmp_path / "a", PICTURES, compression="MESSAGE") / "metadata.yaml").unlink()
    check(tmp_path / "a")


def test_a_bad_message_is_passed_over_and_keeps_its_number(tmp_path):
    pictures = [PICTURES[0], np.zeros((0, 0, 3), np.uint8), PICTURES[2]]
    entries = [("/image", raw_image(one, 5 + index)) for index, one in enumerate(pictures)]
    source = open_source(write_messages(tmp_path / "a", entries))
    assert [frame.index for frame in source] == [0, 2]
    assert list(source.with_bad_frames())[1] == BadFrame(1, "/image: the image is empty")
    assert [frame.index for frame in spread_frames(source, 3)] == [0, 2]


@pytest.mark.parametrize(
    ("topic", "geometry", "centre"),
    [
        ("/scope/image_raw", "auto", 192),
        ("/scope/image_rect_color", "auto", 150),
        ("/scope/image_rect_color", "raw", 192),
        ("/scope/image", "rectified", 150),
    ],
)
def test_the_topics_name_says_whether_it_is_rectified(tmp_path, topic, geometry, centre):
    k = np.array([300.0, 0, 192, 0, 300, 108, 0, 0, 1])
    p = np.array([250.0, 0, 150, 0, 0, 250, 108, 0, 0, 0, 1, 0])
    region = store(Stores.LATEST).types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    lens = ("plumb_bob", np.zeros(5), k, np.eye(3).ravel(), p)
    info = message("sensor_msgs/msg/CameraInfo", 5, 216, 384, *lens, 0, 0, region)
    entries = [("/scope/camera_info", info), (topic, raw_image(PICTURES[0], 5))]
    (frame,) = open_source(write_messages(tmp_path / "a", entries), image_geometry=geometry)
    assert frame.camera.ray(centre, 108) == pytest.approx((0, 0, 1))


@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", "mcap"), ("SQLITE3", "db3")])
def test_a_zeroed_stretch_gives_the_frames_before_it(tmp_path, storage, suffix):
    bag = write_bag(tmp_path / "a", [*map(videos.numbered, range(120))], storage=storage)
    data = bytearray((bag / f"a.{suffix}").read_bytes())
    tenth = len(data) // 10
    data[6 * tenth : 7 * tenth] = bytes(tenth)
    (bag / f"a.{suffix}").write_bytes(data)
    frames = []
    with pytest.raises(InputError, match="damaged"):
        frames.extend(open_source(bag))
    assert [videos.number_in(frame.image) for frame in frames[:50]] == list(range(50))
