"""What the two perception nodes share: the lifecycle, the input, and saying when it is unusable."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.time import Time
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from surg_assist.errors import InputError, blame
from surg_assist.frames.decode import decode, stamp_of
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import StampFiller
from surg_assist.nodes.camera_input import CameraInput
from surg_assist.nodes.graph import output_warnings
from surg_assist.nodes.parameters import declare_settings
from surg_assist.nodes.reporter import Reporter
from surg_assist.results.types import State, Status
from surg_assist.settings import PipelineSettings

_TICK = 0.1
_INACTIVE = Status(State.INACTIVE, "the node is not active")


class Pipeline(Protocol):
    model: str
    epoch: int

    @property
    def device(self) -> str: ...


Settings = TypeVar("Settings", bound=PipelineSettings)
Loaded = TypeVar("Loaded", bound=Pipeline)


@dataclass(frozen=True)
class Arrival:
    header: Header
    received: float
    substituted: bool


class PipelineNode(LifecycleNode, Generic[Settings, Loaded]):
    finished = False

    def __init__(
        self, name: str, kind: type[Settings], load: Callable[[Settings], Loaded], valid_for: float
    ) -> None:
        super().__init__(name)
        self.settings = declare_settings(self, kind)
        # Loaded here, so that a bad bundle ends the process and doesn't just fail a transition.
        self.pipeline = load(self.settings)
        self.get_logger().info(f"model {self.pipeline.model} on {self.pipeline.device}")
        self.camera = CameraInput(self, self.settings.compressed, self._on_image)
        self._reporter = Reporter(self, valid_for)
        self._outputs: list[Any] = []
        self._active = False
        self._frame_id = ""
        self._heard_at = self._advanced_at = 0.0
        self._last_stamp_ns = 0
        self._fill_stamp = StampFiller(lambda: self.get_clock().now().nanoseconds)
        self.create_service(Trigger, "~/reset", self._on_reset)
        # Steady time, so that a paused /clock doesn't silence the status.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK, self._on_tick, clock=steady)
        self.create_timer(1.0, self._diagnose, clock=steady)

    def answer(self, frame: Frame, arrival: Arrival) -> None:
        """Process a frame and publish what comes of it."""
        raise NotImplementedError

    def announce(self, status: Status) -> None:
        """Publish an empty result."""
        raise NotImplementedError

    def reset(self) -> None:
        raise NotImplementedError

    def output(self, message_type: type, topic: str, depth: int = 10) -> Any:
        """A plain publisher: a lifecycle one couldn't say that the node is inactive."""
        options = QoSOverridingOptions.with_default_policies()
        with blame(f"bad qos_overrides for {topic}", Exception):
            publisher = self.create_publisher(
                message_type, topic, depth, qos_overriding_options=options
            )
        self._outputs.append(publisher)
        return publisher

    def stamped(self, message: Any, status: Status, arrival: Arrival | None = None) -> Any:
        """`message` with its header and status filled in."""
        model, epoch = self.pipeline.model, self.pipeline.epoch
        latency = time.monotonic() - arrival.received if arrival else 0.0
        substituted = arrival is not None and arrival.substituted
        message.status = self._reporter.message(status, model, epoch, latency, substituted)
        if status.ok and arrival:
            message.header = arrival.header
        else:
            message.header = Header(stamp=message.status.published, frame_id=self._frame_id)
        return message

    def publish(
        self, publisher: Any, message: Any, status: Status, arrival: Arrival | None
    ) -> None:
        """Publish a result. One that is not `OK` goes out at a change; the timer repeats it."""
        if status.ok or arrival is None or status.state != self._reporter.status.state:
            self._reporter.note(status)
            publisher.publish(self.stamped(message, status, arrival))

    def start(self) -> None:
        if self.settings.autostart:
            self.trigger_configure()
            self.trigger_activate()

    def close(self) -> None:
        self._stop()
        for publisher in self._outputs:
            publisher.wait_for_all_acked(Duration(seconds=0.3))

    def _stop(self) -> TransitionCallbackReturn:
        self._active = False
        self.announce(_INACTIVE)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active, self._heard_at = True, time.monotonic()
        self._advanced_at = self._heard_at
        self.announce(Status(State.WARMING_UP, "waiting for the first frame"))
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._stop()

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.reset()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.finished = True
        return self._stop()

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.reset()
        response.success, response.message = True, f"epoch {self.pipeline.epoch}"
        return response

    def _refuse(self, status: Status) -> None:
        if status.state != self._reporter.status.state:
            self.announce(status)
        self._reporter.status = status

    def _on_image(self, message: Any) -> None:
        if not self._active:
            return
        self._heard_at, self._frame_id = time.monotonic(), message.header.frame_id
        stamp_ns = self._fill_stamp(stamp_of(message), round(self._heard_at * NANOSECONDS))
        if substituted := stamp_of(message) == 0:
            message.header.stamp = Time(nanoseconds=max(stamp_ns, 0)).to_msg()
        if stamp_ns != self._last_stamp_ns:
            self._last_stamp_ns, self._advanced_at = stamp_ns, self._heard_at
        try:
            frame = Frame(decode(message), stamp_ns)
            self.answer(frame, Arrival(message.header, self._heard_at, substituted))
        except InputError as error:
            self._refuse(Status(State.BAD_INPUT, str(error)))
        except Exception as error:  # A planner is better served by FAULT than by silence.
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=10)
            self._refuse(Status(State.FAULT, f"{type(error).__name__}: {error}"))

    def _on_tick(self) -> None:
        self.camera.match()
        now, status, timeout = time.monotonic(), self._reporter.status, self.settings.input_timeout
        if not self._active:
            status = _INACTIVE
        elif now - self._heard_at > timeout:
            status = Status(State.NO_INPUT, self.camera.why_silent())
        elif self._heard_at - self._advanced_at > timeout:
            status = Status(State.BAD_INPUT, "every frame has the same stamp")
        changed = status.state != self._reporter.status.state
        if not status.ok and (changed or now - self._reporter.published_at > 1 - _TICK / 2):
            self.announce(status)

    def warnings(self) -> list[str]:
        graph = [text for one in self._outputs for text in output_warnings(self, one)]
        return [text for text in (self.camera.warning(), *graph) if text]

    def _diagnose(self) -> None:
        facts = {"model": self.pipeline.model, "device": self.pipeline.device}
        self._reporter.diagnose(self.camera.facts() | facts, self.warnings())
