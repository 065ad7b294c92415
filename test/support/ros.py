"""The nodes as processes, with a camera and a listener beside them over real DDS."""

import contextlib
import os
import re
import signal
import subprocess
import time
import uuid
from pathlib import Path

import cv2
import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray, KeyValue
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from support import media
from support.forked_node import ForkedNode
from surg_assist.frames.decode import stamp_of
from surg_assist.msg import AssistanceTrigger, InstrumentAnticipationArray, InstrumentTipArray
from surg_assist.nodes.images import image_message

DEADLINE = 120
_AFTER_A_FAILURE = 30
SCALE = 2
FIRST_SECOND = 1000
_PERIOD_NS = 100_000_000
_PORT_PASSED_OVER = re.compile(r".*Failed init_port \w+: open_and_lock_file failed.*\n")
"""Fast DDS can say so when a node keeps it off the port of one that an earlier test killed."""

WITHOUT_ARRIVAL_TIMES = """
from surg_assist.nodes import topic_input

topic_input.Subscription = object  # As on Humble, where callbacks get no message info.
taken = topic_input.take_waiting
topic_input.take_waiting = lambda subscription: ((one, {}) for one, _ in taken(subscription))
"""
"""A node's `patch`."""


def executable(name):
    return Path(get_package_prefix("surg_assist"), "lib/surg_assist", name)


def header_at(stamp_ns):
    return Header(stamp=Time(nanoseconds=stamp_ns).to_msg(), frame_id="scope")


def seconds_of(duration):
    return duration.sec + duration.nanosec / 1e9


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


class Camera:
    """The simulator at 10 Hz, in frames too large for one datagram, on a clock of its own.

    That clock runs `pace` times as fast, for a node that answers once in each of its seconds.
    """

    def __init__(self, node, topic, reliable, pace):
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._node = node
        self._count = 0
        self._pace = pace
        self.publisher = node.create_publisher(
            Image, topic, QoSProfile(depth=2, reliability=reliability)
        )
        self.timer = node.create_timer(_PERIOD_NS / 1e9, self._publish)
        self.tamper = lambda message: None

    @staticmethod
    def picture_of(message):
        """Which of the simulator's pictures a result answers. They play back and forth."""
        count = (stamp_of(message) - FIRST_SECOND * 10**9) // _PERIOD_NS
        return 2 * abs(count % 46 - 23)

    def _publish(self):
        stamp = Time(seconds=FIRST_SECOND, nanoseconds=self._count * _PERIOD_NS).to_msg()
        header = Header(stamp=stamp, frame_id="scope")
        picture = media.rendering(self.picture_of(Image(header=header))).image
        message = image_message(cv2.resize(picture, None, fx=SCALE, fy=SCALE), header)
        self.tamper(message)
        self.publisher.publish(message)
        self._count += self._pace

    def unplug(self):
        self._node.destroy_timer(self.timer)
        self._node.destroy_publisher(self.publisher)


class Rig(contextlib.ExitStack):
    """One namespace, with the processes started in it. They are killed when it closes."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._logs = {}
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        if not rclpy.ok():  # Or else a rig that several tests share is open.
            rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
            self.callback(rclpy.try_shutdown)
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.tips = self.listen(InstrumentTipArray, "instrument_tips")
        self.anticipation = self.listen(InstrumentAnticipationArray, "instrument_anticipation")
        self.triggers = self.listen(AssistanceTrigger, "assistance_trigger")
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics")

    def listen(self, kind, topic, depth=100):
        received = []
        self.node.create_subscription(kind, topic, lambda message: received.append(message), depth)
        return received

    def camera(self, topic="image", reliable=True, pace=1):
        return Camera(self.node, topic, reliable, pace)

    def _own(self, start):
        log = self._folder / f"{len(self._logs)}.log"
        log.write_text("")
        process = start(log)
        self._logs[process] = log
        self.callback(self._kill, process)
        return process

    def spawn(self, *words):
        def start(log):
            with log.open("w") as file:
                return subprocess.Popen(words, stdout=file, stderr=file, start_new_session=True)

        return self._own(start)

    def example(self, name, *arguments):
        script = media.ROOT / "examples" / f"{name}.py"
        return self.spawn(script, "--ros-args", "-r", f"__ns:={self.namespace}", *arguments)

    def start(self, name, *remappings, installed=False, patch="", **parameters):
        """Run a node's `installed` executable, or else fork it, after the statements `patch`."""
        if name == "tip_node":
            parameters.setdefault("tip_model", "tips")  # Several times cheaper than the default.
        words = [word for rule in (f"__ns:={self.namespace}", *remappings) for word in ("-r", rule)]
        words += [word for item in parameters.items() for word in ("-p", "{}:={}".format(*item))]
        if installed:
            return self.spawn(executable(name), "--ros-args", *words)
        return self._own(lambda log: ForkedNode(name, ["--ros-args", *words], log, patch))

    def _kill(self, process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def log(self, process):
        return _PORT_PASSED_OVER.sub("", self._logs[process].read_text())

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE
        while not (value := condition()):
            if any((process.poll() or 0) > 0 for process in self._logs):  # One has failed.
                deadline = min(deadline, time.monotonic() + _AFTER_A_FAILURE)
            assert time.monotonic() < deadline, "\n".join(map(self.log, self._logs))
            self._executor.spin_once(timeout_sec=0.05)
        return value

    def collect(self, received, state, count=1):
        """The next `count` messages whose status is `state`."""
        first = len(received)

        def enough():
            matching = [one for one in received[first:] if one.status.state == state]
            return len(matching) >= count and matching

        return self.until(enough)

    def diagnosed(self, name, words, **facts):
        wanted = [KeyValue(key=key, value=value) for key, value in facts.items()]
        entries = (entry for array in self.diagnostics for entry in array.status)
        own = (entry for entry in entries if entry.name == f"{self.namespace}/{name}")
        saying = (entry for entry in own if words in entry.message)
        return next((one for one in saying if all(fact in one.values for fact in wanted)), None)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def change_state(self, name, transition):
        """Whether a lifecycle transition, such as "configure", succeeds."""
        request = Transition(label=transition)
        return self.call(ChangeState, f"{name}/change_state", transition=request).success

    def parameter(self, name, parameter):
        (value,) = self.call(GetParameters, f"{name}/get_parameters", names=[parameter]).values
        return parameter_value_to_python(value)

    def set_parameter(self, name, parameter, value):
        """The node's verdict."""
        parameters = [Parameter(parameter, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{name}/set_parameters", parameters=parameters).results[0]

    def settle(self, name, turns=2):
        """Wait until a node has taken messages that get no answer. Each call costs it a turn."""
        client = self.node.create_client(GetParameters, f"{name}/get_parameters")
        self.until(client.service_is_ready)
        for _ in range(turns):
            self.until(client.call_async(GetParameters.Request()).done)

    def exit_status(self, process):
        self.until(lambda: process.poll() is not None)
        return process.returncode

    def stop(self, process, number=signal.SIGINT):
        """Signal the whole group, as a terminal does, and require a clean end."""
        os.killpg(process.pid, number)
        assert self.exit_status(process) == 0, self.log(process)
        assert "Traceback" not in self.log(process)
