import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from support import media
from surg_assist.errors import InputError
from surg_assist.frames.sources import open_source


def test_a_video_gives_every_frame_with_its_time(clip):
    source = open_source(clip)
    frames = list(source)
    assert source.length == len(frames) == 60
    assert [frame.stamp_ns for frame in frames] == [40_000_000 * index for index in range(60)]
    assert np.abs(frames[30].image.astype(int) - media.rendering(30).image).mean() < 4


def test_a_video_cut_short_gives_its_frames_and_then_an_error(tmp_path):
    path = media.write_video(tmp_path / "a.mp4", media.pictures(40), movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with pytest.raises(InputError, match=r"cut short|damaged"):
        frames.extend(open_source(path))
    assert 5 < len(frames) < 40


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"frame{number}.PNG"), np.full((64, 64), number, np.uint8))
    (tmp_path / "._frame1.png").write_text("a resource fork")
    (tmp_path / "notes.txt").write_text("not an image")
    frames = list(open_source(tmp_path, fps=4))
    assert [frame.image[0, 0, 0] for frame in frames] == [1, 2, 10]
    assert frames[2].stamp_ns == 500_000_000


@pytest.mark.parametrize("name", ["a.mp4", "a.png", "a.bag", "a.mcap", "a.db3", "a.nfo", "a"])
def test_a_file_that_is_not_what_it_claims(tmp_path, name):
    (tmp_path / name).write_text("not video\n" * 200)
    with pytest.raises(InputError, match=name):
        list(open_source(tmp_path / name))


def test_a_bag_with_two_cameras_needs_a_topic(tmp_path):
    store = get_typestore(Stores.LATEST)
    image, header, time = (
        store.types[name]
        for name in ("sensor_msgs/msg/Image", "std_msgs/msg/Header", "builtin_interfaces/msg/Time")
    )
    with Writer(tmp_path / "bag", version=9) as writer:
        for level, topic in enumerate(["/left", "/right"]):
            connection = writer.add_connection(topic, image.__msgtype__, typestore=store)
            pixels = np.full(64 * 64, level, np.uint8)
            message = image(header(time(7, 5), "scope"), 64, 64, "mono8", 0, 64, pixels)
            writer.write(connection, 99, store.serialize_cdr(message, image.__msgtype__))
    with pytest.raises(InputError, match="/left, /right"):
        open_source(tmp_path / "bag")
    (frame,) = open_source(tmp_path / "bag", topic="right")
    assert frame.stamp_ns == 7_000_000_005
    assert (frame.image == 1).all()
