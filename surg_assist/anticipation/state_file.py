"""An operation's history on disk, so that a node that was killed can carry on."""

import time
from pathlib import Path
from typing import Literal

from surg_assist.anticipation.workflow import Choice
from surg_assist.common import Validated
from surg_assist.errors import blame
from surg_assist.files import replacing
from surg_assist.results.types import Trigger
from surg_assist.stored import Stored

_MAX_BYTES = 16 * 2**20


class Snapshot(Validated):
    """All that an operation needs to carry on."""

    model: str
    epoch: int
    origin_ns: int | None
    """The stamp of the operation's first frame; None before there has been one."""
    history: float
    state: list[float]
    last_trigger_id: int
    closing: list[Trigger]
    """The triggers that would close those now open."""
    phase: Choice = Choice()
    next_instrument: Choice = Choice()


class Saved(Stored):
    """A state file's contents. Fields with a default may be missing."""

    format_version: Literal[1] = 1
    operation_id: str
    saved_at: float
    """By the system's clock."""
    snapshot: Snapshot
    started_as: str | None = None
    """The `operation_id` that the process was started with, as its respawn will be."""
    listeners: int = 1
    """How many subscribers the triggers had."""

    def why_not_resumed(self, operation_id: str, model: str, max_pause: float) -> str:
        """Empty if this is the operation to carry on with."""
        if self.operation_id != operation_id:
            return f"it is of operation '{self.operation_id}'"
        if self.snapshot.model != model:
            return f"it is of model {self.snapshot.model}, and this is {model}"
        if time.time() - self.saved_at > max_pause:
            return "it is older than max_pause"
        return ""


class StateFile:
    """The file that the parameter `state_file` names."""

    def __init__(self, path: str) -> None:
        self.path = Path(path).expanduser()

    def save(
        self,
        operation_id: str,
        snapshot: Snapshot,
        started_as: str | None = None,
        listeners: int = 1,
    ) -> None:
        contents = Saved(
            operation_id=operation_id,
            saved_at=time.time(),
            snapshot=snapshot,
            started_as=started_as,
            listeners=listeners,
        )
        with blame(f"can't write state_file {self.path}"), replacing(self.path) as partial:
            partial.write_text(contents.model_dump_json(), encoding="utf-8")

    def read(self) -> Saved | None:
        """None if nothing was saved. Any other file may be precious, so it is refused."""
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return None
        name = f"state_file {self.path}"
        with (
            blame(f"{name} is not one; delete it or name another", ValueError),
            self.path.open("rb") as file,
        ):
            return Saved.parse(file.read(_MAX_BYTES), name)

    def load(self, operation_id: str, model: str, max_pause: float) -> Snapshot | str:
        """The operation to resume, or else why there is none."""
        saved = self.read()
        if saved is None:
            return "nothing was saved"
        return saved.why_not_resumed(operation_id, model, max_pause) or saved.snapshot
