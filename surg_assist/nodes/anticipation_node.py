"""Publishes when each instrument will be needed, and triggers for assistance."""

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from surg_assist import msg
from surg_assist.anticipation.pipeline import AnticipationPipeline
from surg_assist.anticipation.state_file import StateFile
from surg_assist.errors import InputError, blame
from surg_assist.frames.frame import Frame
from surg_assist.nodes.parameters import declare_rules
from surg_assist.nodes.pipeline_node import Arrival, PipelineNode
from surg_assist.results.messages import VALID_FOR, anticipation_message, trigger_message
from surg_assist.results.types import AnticipationResult, Reason, State, Status, Trigger
from surg_assist.settings import AnticipationSettings


class AnticipationNode(PipelineNode[AnticipationSettings, AnticipationPipeline]):
    def __init__(self) -> None:
        super().__init__("anticipation_node", AnticipationSettings, AnticipationPipeline, VALID_FOR)
        declare_rules(self, self.pipeline.instruments, self.pipeline.rules)
        self._anticipation = self.output(msg.InstrumentAnticipationArray, "instrument_anticipation")
        self._triggers = self.output(msg.AssistanceTrigger, "assistance_trigger", depth=100)
        self._operation_id = self.settings.operation_id
        self.add_on_set_parameters_callback(self._on_parameters)
        self._state_file = StateFile(self.settings.state_file) if self.settings.state_file else None
        self._save_problem = ""
        if self._state_file:
            self._resume(self._state_file)
        self.start()

    def _resume(self, file: StateFile) -> None:
        saved = file.load(self._operation_id, self.pipeline.model, self.settings.max_pause)
        if isinstance(saved, str):
            self.get_logger().info(f"not resuming from {file.path}: {saved}")
        else:
            with blame(f"state_file {file.path} doesn't fit the model", ValueError):
                self.pipeline.restore(saved)
            self.get_logger().info(f"resuming with {saved.history:.0f} s of history")
        self._save()
        if self._save_problem:
            raise InputError(self._save_problem)

    def _save(self) -> None:
        """A full disk costs the chance to resume, not the results."""
        if self._state_file:
            try:
                self._state_file.save(self._operation_id, self.pipeline.snapshot())
                self._save_problem = ""
            except InputError as error:
                self._save_problem = str(error)

    def warnings(self) -> list[str]:
        return super().warnings() + ([self._save_problem] if self._save_problem else [])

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
        if result.status.ok or result.triggers:
            self._save()

    def answer(self, frame: Frame, arrival: Arrival) -> None:
        if result := self.pipeline.process(frame):
            self._send(result, arrival)

    def announce(self, status: Status) -> None:
        reason = Reason.RESET if status.state == State.INACTIVE else Reason.INPUT_LOST
        self._send(self.pipeline.unavailable(status, reason))

    def reset(self) -> None:
        self._send_triggers(self.pipeline.reset(), Status(State.WARMING_UP, "a new operation"))
        self._save()


NODE = AnticipationNode
