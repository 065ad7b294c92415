"""Plays a file, or the simulator, as a camera would publish it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.sources import Source, open_source
from surg_assist.nodes.images import image_message, jpeg_message
from surg_assist.nodes.parameters import declare_settings
from surg_assist.nodes.reporter import Reporter
from surg_assist.results.types import State, Status
from surg_assist.settings import PlayerSettings
from surg_assist.simulation.source import SimulatedSource

_SETTLE = 0.5
"""Seconds for a new subscriber to finish its side of the discovery."""


def timeline(source: Source, loop: bool) -> Iterator[Frame]:
    """Frames stamped from zero. Where the source's time goes back, as at a loop, theirs goes on."""
    now, period, previous = 0, NANOSECONDS // 25, None
    while True:
        for frame in source:
            if previous is not None:
                period = frame.stamp_ns - previous if frame.stamp_ns > previous else period
                now += period
            previous = frame.stamp_ns
            yield replace(frame, stamp_ns=now)
        if not loop or previous is None:
            return


class PlayerNode(Node):
    def __init__(self) -> None:
        super().__init__("player_node")
        self._settings = settings = declare_settings(self, PlayerSettings)
        self._source: Source = (
            SimulatedSource()
            if settings.input == "simulator"
            else open_source(Path(settings.input).expanduser(), settings.fps, settings.topic)
        )
        topic = self.resolve_topic_name("image") + ("/compressed" if settings.compressed else "")
        self._images = self.create_publisher(
            CompressedImage if settings.compressed else Image, topic, 2
        )
        self._reporter = Reporter(self, valid_for=0.0)
        self._reporter.note(Status(State.WARMING_UP, f"playing {settings.input} on {topic}"))
        self.finished = False
        self._rewind()
        self.create_service(Trigger, "~/reset", self._on_reset)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self.create_timer(0.05, self._on_timer, clock=steady)
        values = {"topic": topic, "input": settings.input}
        self.create_timer(1.0, lambda: self._reporter.diagnose(values), clock=steady)

    def _rewind(self) -> None:
        self._frames = timeline(self._source, self._settings.loop)
        self._next = next(self._frames, None)
        self._start: float | None = None
        self._start_ns = 0

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._rewind()
        response.success, response.message = True, "playing from the start"
        return response

    def _on_timer(self) -> None:
        if self._start is None:
            wanted = self._settings.wait_for_subscribers
            if self._images.get_subscription_count() < wanted:
                return
            delay = _SETTLE if wanted else 0.0
            self._start = time.monotonic() + delay
            self._start_ns = time.time_ns() + round(delay * NANOSECONDS)
        if self._next is not None and self._wait() <= 0:
            stamp = Time(nanoseconds=self._start_ns + self._next.stamp_ns).to_msg()
            as_message = jpeg_message if self._settings.compressed else image_message
            header = Header(stamp=stamp, frame_id=self._settings.frame_id)
            self._images.publish(as_message(self._next.image, header))
            self._reporter.note(Status())
            self._next = next(self._frames, None)
        self.finished = self._next is None
        self._timer.timer_period_ns = round(min(max(self._wait(), 1e-4), 0.5) * NANOSECONDS)
        self._timer.reset()

    def _wait(self) -> float:
        """Seconds until the next frame is due."""
        if self._start is None or self._next is None:
            return 0.0
        return self._start + self._next.stamp_ns / NANOSECONDS - time.monotonic()

    def close(self) -> None:
        self._images.wait_for_all_acked(Duration(seconds=0.3))


NODE = PlayerNode
