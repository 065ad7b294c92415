"""What the two perception nodes share: the lifecycle, the input, and saying when it is unusable."""

import gc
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
from surg_assist.frames.decode import stamp_of
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import StampFiller
from surg_assist.nodes.arrival_clock import ArrivalClock
from surg_assist.nodes.camera_input import CameraInput
from surg_assist.nodes.graph import output_warnings
from surg_assist.nodes.input_watch import InputWatch
from surg_assist.nodes.parameters import declare_settings
from surg_assist.nodes.reporter import Reporter
from surg_assist.nodes.topic_input import TopicInput
from surg_assist.results.types import State, Status
from surg_assist.runtime.devices import DeviceLost
from surg_assist.settings import PipelineSettings

_TICK = 0.1
_STALL = 1.5
"""Seconds of standing still that are a stall, unless input_timeout is less."""
_INACTIVE = Status(State.INACTIVE, "the node is not active")
_STALE = Status(State.NO_INPUT, "the input is stale: the node was stalled, or is too slow")


class Pipeline(Protocol):
    """What a node needs to know of the models that it serves."""

    model: str
    epoch: int

    @property
    def device(self) -> str: ...

    def warnings(self) -> list[str]: ...


Settings = TypeVar("Settings", bound=PipelineSettings)
Loaded = TypeVar("Loaded", bound=Pipeline)


@dataclass(frozen=True)
class Arrival:
    """Where an input message came from, and when."""

    header: Header
    received: float
    """By the steady clock: when it reached this process, not when its turn came."""
    substituted: bool
    """Whether its stamp was zero, and has been replaced in `header`."""


class PipelineNode(LifecycleNode, Generic[Settings, Loaded]):
    """A lifecycle node that feeds one input to one pipeline, and always says what state it is in.

    A subclass makes its outputs and then calls `start`. Until then `pipeline` is loaded, so that a
    bad bundle ends the process and its parameters can be declared. After that it is there only
    between `configure` and `cleanup`.
    """

    finished = False

    def __init__(
        self, name: str, kind: type[Settings], load: Callable[[Settings], Loaded], valid_for: float
    ) -> None:
        super().__init__(name)
        self.settings = declare_settings(self, kind)
        self._reporter = Reporter(self, valid_for)
        self._load_pipeline = load
        self._pipeline: Loaded | None = None
        self._load()
        self._reset_is_due = False
        self.input = self.open_input(self._on_message)
        self._outputs: list[Any] = []
        self._watch: InputWatch | None = None
        """None unless the node is active."""
        self._arrivals = ArrivalClock(min(_STALL, self.settings.input_timeout))
        self._frame_id = ""
        self._fill_stamp = StampFiller(lambda: self.get_clock().now().nanoseconds)
        self.create_service(Trigger, "~/reset", self._on_reset)
        # Steady time, so that a paused /clock doesn't silence the status.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK, self._on_tick, clock=steady)
        self.create_timer(1.0, self._diagnose, clock=steady)

    # What a subclass says.

    def open_input(self, callback: Callable[[Any], None]) -> TopicInput:
        """The camera, unless overridden. Any other input needs `receive` to be overridden too."""
        return CameraInput(self, self.settings.compressed, callback, self.settings.bit_depth)

    def receive(self, message: Any, arrival: Arrival) -> None:
        """Take in a message of the input, while active. An `InputError` is `BAD_INPUT`."""
        stamp_ns = stamp_of(arrival)
        if self.camera.is_behind(arrival.received) or not self.wants(stamp_ns):
            self.camera.skip(message)
        elif (picture := self.camera.decode(message)) is not None:
            self.answer(Frame(picture, stamp_ns), arrival)

    def wants(self, stamp_ns: int) -> bool:
        """Asked once about each frame. False spares decoding it."""
        return True

    def answer(self, frame: Frame, arrival: Arrival) -> None:
        """Process a frame and publish what comes of it."""
        raise NotImplementedError

    def announce(self, status: Status) -> None:
        """Publish an empty result. The pipeline is loaded."""
        raise NotImplementedError

    def announce_unloaded(self, status: Status) -> None:
        """Publish an empty result without a pipeline; by default on the first output."""
        publisher = self._outputs[0]
        self.publish(publisher, publisher.msg_type(), status, None)

    def reset(self) -> None:
        """Start a new epoch. The pipeline is loaded."""
        raise NotImplementedError

    def before_unload(self) -> None:
        """Keep whatever the next pipeline must know."""

    def after_load(self) -> None:
        """Give a new pipeline what `before_unload` kept. It already has the epoch."""

    def warnings(self) -> list[str]:
        """For the log and /diagnostics."""
        graph = [text for one in self._outputs for text in output_warnings(self, one)]
        own = self.pipeline.warnings() if self.is_loaded else []
        return [text for text in (self.input.warning(), *graph, *own) if text]

    # What a subclass uses.

    @property
    def is_loaded(self) -> bool:
        return self._pipeline is not None

    @property
    def pipeline(self) -> Loaded:
        if self._pipeline is None:
            raise RuntimeError("the node is not configured")
        return self._pipeline

    @property
    def camera(self) -> CameraInput:
        """The input of a node that reads images."""
        assert isinstance(self.input, CameraInput)
        return self.input

    def output(self, message_type: type, topic: str, depth: int = 10) -> Any:
        """A plain publisher: a lifecycle one couldn't say that the node is inactive."""
        options = QoSOverridingOptions.with_default_policies()
        with blame(f"bad qos_overrides for {topic}", Exception):
            publisher = self.create_publisher(
                message_type, topic, depth, qos_overriding_options=options
            )
        self._outputs.append(publisher)
        return publisher

    def is_stale(self, arrival: Arrival) -> bool:
        """Whether it is too late to answer. A queue may run behind, unless a stall caused that."""
        if time.monotonic() - arrival.received <= self.settings.input_timeout:
            return False
        return not self.input.queued or self._arrivals.stalled_since(arrival.received)

    def stamped(self, message: Any, status: Status, arrival: Arrival | None = None) -> Any:
        """`message` with its header and status filled in. It is never `OK` if it is stale."""
        if status.ok and arrival and self.is_stale(arrival):
            status = _STALE
        message.status = self._reporter.message(
            status,
            model=self._facts["model"],
            epoch=self._current_epoch(),
            latency=time.monotonic() - arrival.received if arrival else 0.0,
            substituted=arrival is not None and arrival.substituted,
        )
        if status.ok and arrival:
            message.header = arrival.header
        else:
            message.header = Header(stamp=message.status.published, frame_id=self._frame_id)
        return message

    def publish(
        self, publisher: Any, message: Any, status: Status, arrival: Arrival | None
    ) -> bool:
        """Publish a result, and say whether it went out.

        One that is not `OK` goes out at a change, and the timer repeats it. A stale one never does.
        """
        if not status.ok and arrival and status.state == self._reporter.status.state:
            self._reporter.status = status  # The next repeat has the latest cause.
            return False
        self.stamped(message, status, arrival)
        if message.status.state != status.state:
            return False
        self._reporter.note(status)
        publisher.publish(message)
        return True

    def publish_beside(self, publisher: Any, message: Any, result: Any) -> None:
        """Publish under the header and status of a `result` that has just gone out."""
        message.header = result.header
        message.status = result.status
        publisher.publish(message)

    def request_reset(self) -> None:
        """`reset` now, or else as soon as there is a pipeline."""
        self._reset_is_due = not self.is_loaded
        if self.is_loaded:
            self.reset()
        if self._watch:
            self._watch.forget_stamps()

    def start(self) -> None:
        if self.settings.autostart:
            self.trigger_configure()
            self.trigger_activate()
        else:
            self._unload()

    def close(self) -> None:
        self._stop()
        for publisher in self._outputs:
            publisher.wait_for_all_acked(Duration(seconds=0.3))

    # The lifecycle.

    def _load(self) -> None:
        self._pipeline = self._load_pipeline(self.settings)
        self._facts = {"model": self.pipeline.model, "device": self.pipeline.device}
        self.get_logger().info(f"model {self.pipeline.model} on {self.pipeline.device}")
        self._reporter.warn(self.pipeline.warnings())

    def _unload(self) -> None:
        if self.is_loaded:
            self.before_unload()
            self._kept_epoch = self.pipeline.epoch
            self._pipeline = None
            gc.collect()  # A pipeline's parts refer to each other.

    def _current_epoch(self) -> int:
        return self.pipeline.epoch if self.is_loaded else self._kept_epoch

    def _stop(self) -> None:
        self._watch = None
        self._announce(_INACTIVE)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self.is_loaded:  # By autostart, which needn't load twice.
            return TransitionCallbackReturn.SUCCESS
        try:
            self._load()
            self.pipeline.epoch = self._kept_epoch
            self.after_load()
        except InputError as error:
            self._pipeline = None
            self.get_logger().error(f"can't configure: {error}")
            return TransitionCallbackReturn.FAILURE
        if self._reset_is_due:
            self.request_reset()
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self.settings
        self._watch = InputWatch(settings.input_timeout, settings.max_pause, time.monotonic())
        self._announce(Status(State.WARMING_UP, "waiting for the first frame"))
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.request_reset()
        self._unload()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.finished = True
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.request_reset()
        response.success = True
        response.message = f"epoch {self._current_epoch() + self._reset_is_due}"
        return response

    # The input, and the status.

    def _announce(self, status: Status) -> None:
        if self.is_loaded:
            self.announce(status)
        else:
            self.announce_unloaded(status)

    def _refuse(self, status: Status) -> None:
        if status.state != self._reporter.status.state:
            self.announce(status)
        self._reporter.status = status

    def _arrival_of(self, message: Any) -> Arrival:
        received = self._arrivals.arrival(self.input.message_info)
        stamp_ns = self._fill_stamp(stamp_of(message), round(received * NANOSECONDS))
        substituted = stamp_of(message) == 0
        if substituted:
            message.header.stamp = Time(nanoseconds=max(stamp_ns, 0)).to_msg()
        return Arrival(message.header, received, substituted)

    def _on_message(self, message: Any) -> None:
        if self._watch is None:
            return
        self._frame_id = message.header.frame_id
        arrival = self._arrival_of(message)
        self._watch.hear(stamp_of(arrival), time.monotonic())
        try:
            if self.input.queued or not self.is_stale(arrival):
                self.receive(message, arrival)
            # Also when it was said last time: the answer may have opened triggers.
            if self.is_stale(arrival):
                self.announce(_STALE)
        except InputError as error:
            self._refuse(Status(State.BAD_INPUT, str(error)))
        except DeviceLost as error:  # CUDA stays broken in this process, so it must end.
            self._refuse(Status(State.FAULT, str(error)))
            raise
        except Exception as error:  # A planner is better served by FAULT than by silence.
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=10)
            self._refuse(Status(State.FAULT, f"{type(error).__name__}: {error}"))

    def _status_at(self, now: float) -> Status:
        if self._watch is None:
            return _INACTIVE
        if self._watch.is_silent(now, self.input.has_publisher):
            return Status(State.NO_INPUT, self.input.why_silent())
        if problem := self._watch.stamp_problem():
            return Status(State.BAD_INPUT, problem)
        return self._reporter.status

    def _on_tick(self) -> None:
        now = self._arrivals.tick()
        self.input.match()
        status = self._status_at(now)
        changed = status.state != self._reporter.status.state
        repeat_is_due = now - self._reporter.published_at > 1 - _TICK / 2
        if not status.ok and (changed or repeat_is_due):
            self._announce(status)

    def _diagnose(self) -> None:
        self._reporter.diagnose(self.input.facts() | self._facts, self.warnings())
