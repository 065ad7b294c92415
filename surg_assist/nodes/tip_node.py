"""Publishes the instrument tips in each frame."""

from dataclasses import replace

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from surg_assist import msg
from surg_assist.frames.camera import Camera, camera_of
from surg_assist.frames.frame import Frame
from surg_assist.nodes.images import image_message
from surg_assist.nodes.pipeline_node import Arrival, PipelineNode
from surg_assist.results.messages import TIPS_VALID_FOR, tips_message
from surg_assist.results.types import Status, TipResult
from surg_assist.settings import TipSettings
from surg_assist.tips.overlay import draw_tips, in_source_shape
from surg_assist.tips.pipeline import TipPipeline

_MAPS = ("saliency", "uncertainty", "flow_weight")


class TipNode(PipelineNode[TipSettings, TipPipeline]):
    def __init__(self) -> None:
        super().__init__("tip_node", TipSettings, TipPipeline, TIPS_VALID_FOR)
        self._tips = self.output(msg.InstrumentTipArray, "instrument_tips")
        self._overlay = self.output(Image, "tip_overlay", depth=1)
        self._maps = {name: self.output(Image, f"tip_{name}", depth=1) for name in _MAPS}
        self._calibration: Camera | None = None
        self.create_subscription(
            CameraInfo, self.camera.info_topic, self._on_camera_info, qos_profile_sensor_data
        )
        self.start()

    def _on_camera_info(self, info: CameraInfo) -> None:
        self._calibration = camera_of(info)

    def _send(self, result: TipResult, arrival: Arrival | None = None) -> None:
        self.publish(self._tips, tips_message(msg, result), result.status, arrival)

    def answer(self, frame: Frame, arrival: Arrival) -> None:
        result = self.pipeline.process(replace(frame, camera=self._calibration))
        if result is None:
            return
        self._send(result, arrival)
        if not result.status.ok:
            return
        if self._overlay.get_subscription_count():
            self._overlay.publish(
                image_message(draw_tips(frame.image, result.tips), arrival.header)
            )
        for name, publisher in self._maps.items():
            if publisher.get_subscription_count():
                values = in_source_shape(getattr(self.pipeline.maps, name), frame.size)
                publisher.publish(image_message(values, arrival.header))

    def announce(self, status: Status) -> None:
        self._send(TipResult(status))

    def reset(self) -> None:
        self.pipeline.reset()


NODE = TipNode
