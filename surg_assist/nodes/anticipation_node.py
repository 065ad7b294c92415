"""Publishes when each instrument will be needed, and triggers for assistance."""

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from surg_assist import msg
from surg_assist.anticipation.pipeline import AnticipationPipeline
from surg_assist.frames.frame import Frame
from surg_assist.nodes.pipeline_node import Arrival, PipelineNode
from surg_assist.results.messages import anticipation_message, trigger_message
from surg_assist.results.types import AnticipationResult, Reason, State, Status, Trigger
from surg_assist.settings import AnticipationSettings


class AnticipationNode(PipelineNode[AnticipationSettings, AnticipationPipeline]):
    def __init__(self) -> None:
        super().__init__(
            "anticipation_node", AnticipationSettings, AnticipationPipeline, valid_for=2.0
        )
        self._anticipation = self.output(msg.InstrumentAnticipationArray, "instrument_anticipation")
        self._triggers = self.output(msg.AssistanceTrigger, "assistance_trigger", depth=100)
        self._operation_id = self.settings.operation_id
        self.add_on_set_parameters_callback(self._on_parameters)
        self.start()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for parameter in parameters:
            if parameter.name == "operation_id" and parameter.value != self._operation_id:
                if not isinstance(parameter.value, str):
                    return SetParametersResult(successful=False, reason="it must be a string")
                self._operation_id = parameter.value
                self.reset()
        return SetParametersResult(successful=True)

    def _send_triggers(
        self, triggers: list[Trigger], status: Status, arrival: Arrival | None = None
    ) -> None:
        for trigger in triggers:
            self._triggers.publish(self.stamped(trigger_message(msg, trigger), status, arrival))

    def _send(self, result: AnticipationResult, arrival: Arrival | None = None) -> None:
        self._send_triggers(result.triggers, result.status, arrival)
        message = anticipation_message(msg, result, self._operation_id)
        self.publish(self._anticipation, message, result.status, arrival)

    def answer(self, frame: Frame, arrival: Arrival) -> None:
        if result := self.pipeline.process(frame):
            self._send(result, arrival)

    def announce(self, status: Status) -> None:
        if status.state == State.INACTIVE:
            self._send_triggers(self.pipeline.close_triggers(Reason.RESET), status)
        self._send(self.pipeline.unavailable(status))

    def reset(self) -> None:
        self._send_triggers(self.pipeline.reset(), Status(State.WARMING_UP, "a new operation"))


NODE = AnticipationNode
