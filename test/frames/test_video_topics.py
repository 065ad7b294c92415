"""H.264 and H.265 that arrive a message at a time."""

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg

from support import bags, videos
from surg_assist.errors import InputError
from surg_assist.frames.decode import ImageDecoder, decode, is_video
from surg_assist.frames.frame import BadFrame
from surg_assist.frames.sources import open_source

PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FIELDS = "int32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\nbool is_bigendian"
bags.store(Stores.LATEST).register(
    get_types_from_msg(f"std_msgs/Header header\n{FIELDS}\nuint8[] data", PACKET)
)
FOXGLOVE = "foxglove_msgs/msg/CompressedVideo"
bags.store(Stores.LATEST).register(
    get_types_from_msg(
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format", FOXGLOVE
    )
)


def stamp(number):
    return 7 * 10**9 + 40_000_000 * number


def compressed(number, data, format="h264"):
    data = np.frombuffer(data, np.uint8)
    return bags.message("sensor_msgs/msg/CompressedImage", stamp(number), format, data)


def ffmpeg_packet(number, data, encoding):
    data = np.frombuffer(data, np.uint8)
    return bags.message(PACKET, stamp(number), 96, 64, encoding, number, 0, False, data)


def read(tmp_path, messages):
    bag = bags.write_messages(tmp_path / "bag", [("/scope/image/video", one) for one in messages])
    return open_source(bag)


def check(source, numbers):
    frames = list(source)
    assert [videos.number_in(frame.image) for frame in frames] == list(numbers)
    assert [frame.stamp_ns for frame in frames] == list(map(stamp, numbers))
    return [frame.index for frame in frames]


@pytest.mark.parametrize(
    ("codec", "encoding", "b_frames"),
    [("libx264", "libx264", 0), ("libx264", "h264;yuv420p;bgr8", 3), ("libx265", "hevc_nvenc", 3)],
)
def test_ffmpeg_packets(tmp_path, codec, encoding, b_frames):
    messages = [ffmpeg_packet(*packet, encoding) for packet in videos.packets(25, codec, b_frames)]
    assert check(read(tmp_path, messages), range(25)) == list(range(25))


def test_packets_need_no_definition_in_the_bag(tmp_path):
    read(tmp_path, [ffmpeg_packet(*packet, "h264") for packet in videos.packets(25)])
    (tmp_path / "bag/metadata.yaml").unlink()
    check(open_source(tmp_path / "bag"), range(25))


def test_b_frames_that_were_stamped_as_they_were_sent(tmp_path):
    packets = videos.packets(25, b_frames=3)
    check(read(tmp_path, [compressed(n, data) for n, (_, data) in enumerate(packets)]), range(25))


def test_a_recording_that_begins_between_keyframes(tmp_path):
    source = read(tmp_path, [compressed(*packet) for packet in videos.packets(25)[6:]])
    assert check(source, range(10, 25)) == list(range(4, 19))
    assert sum(isinstance(item, BadFrame) for item in source.with_bad_frames()) == 4


def test_a_bad_packet_spoils_the_frames_up_to_the_next_keyframe(tmp_path):
    packets = [(number, data * (number != 13)) for number, data in videos.packets(25)]
    numbers = [*range(13), *range(20, 25)]
    assert check(read(tmp_path, [compressed(*packet) for packet in packets]), numbers) == numbers


def test_parameters_in_a_message_of_their_own_are_no_frame(tmp_path):
    (_, first), *rest = videos.packets(25)
    picture = first.index(b"\0\0\1\x65")
    packets = [(0, first[:picture]), (0, first[picture:]), *rest]
    source = read(tmp_path, [compressed(*packet) for packet in packets])
    assert check(source, range(25)) == list(range(25))


@pytest.mark.parametrize(("codec", "format"), [("libx264", "h264"), ("libx265", "h265")])
def test_a_subscriber_may_skip_pictures_and_waits_after_a_loss(codec, format):
    messages = [compressed(*packet, format) for packet in videos.packets(25, codec)]
    decoder = ImageDecoder()
    assert is_video(messages[0])
    assert decoder.decode(messages[8]) is None
    for message in messages[9:13]:
        decoder.skip(message)
    assert videos.number_in(decoder.decode(messages[13])) == 13
    decoder.reset()
    assert [decoder.decode(message) for message in messages[16:20]] == [None] * 4
    assert videos.number_in(decoder.decode(messages[20])) == 20
    with pytest.raises(InputError, match="without those before it"):
        decode(messages[21])


def test_foxgloves_video_messages(tmp_path):
    kind = bags.store(Stores.LATEST).types[FOXGLOVE]
    images = [compressed(*packet) for packet in videos.packets(25)]
    messages = [kind(image.header.stamp, "scope", image.data, "h264") for image in images]
    check(read(tmp_path, messages), range(25))
