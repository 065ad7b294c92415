#!/usr/bin/env python3
"""A camera holder that keeps one named tool in the middle of the view, or else stands still."""

import contextlib
import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from surg_assist.msg import Instrument, InstrumentArray, StreamStatus

SURE = 0.5
"""Below this id_confidence, the tool may have changed places with another."""
GAIN = 0.4
"""Radians a second, for a tip that is one image width from the middle."""


class CameraHolder(Node):
    """Publishes on `camera_velocity` how to turn, in the camera's optical frame."""

    def __init__(self) -> None:
        super().__init__("camera_holder")
        self.tool = self.declare_parameter("tool", "grasper").value
        self.followed_id = 0
        self.expires = 0.0
        self.said = ""
        self.velocity = self.create_publisher(Twist, "camera_velocity", 1)
        self.create_subscription(InstrumentArray, "instruments", self.on_instruments, 1)
        self.create_timer(0.05, self.check_age, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def say(self, text: str) -> None:
        if text != self.said:
            print(text, flush=True)
        self.said = text

    def stop(self, reason: str) -> None:
        self.velocity.publish(Twist())
        self.say(f"stop: {reason}")

    def check_age(self) -> None:
        if time.monotonic() > self.expires:
            self.stop("no fresh result")

    def choose(self, message: InstrumentArray) -> Instrument | None:
        """Of two tools with the name, stay with the one that is being followed."""
        named = [one for one in message.instruments if one.tool == self.tool]
        followed = [one for one in named if one.id == self.followed_id]
        return max(followed or named, key=lambda one: one.tool_probability, default=None)

    def follow(self, tool: Instrument, message: InstrumentArray) -> None:
        self.followed_id = tool.id
        turn = Twist()
        turn.angular.y = GAIN * (tool.x - message.image_width / 2) / message.image_width
        turn.angular.x = GAIN * (message.image_height / 2 - tool.y) / message.image_width
        self.velocity.publish(turn)
        self.say(f"follow: {self.tool} #{tool.id}")

    def on_instruments(self, message: InstrumentArray) -> None:
        valid_for = Duration.from_msg(message.status.valid_for)
        self.expires = time.monotonic() + valid_for.nanoseconds / 1e9
        tool = self.choose(message)
        if message.status.state != StreamStatus.OK:
            self.stop(message.status.detail)
        elif tool is None:
            self.stop(f"no {self.tool} in view")
        elif tool.id_confidence < SURE:
            self.stop(f"unsure which tool is the {self.tool}")
        else:
            self.follow(tool, message)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(CameraHolder())
