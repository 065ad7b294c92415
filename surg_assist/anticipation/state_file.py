"""An operation's history on disk, so that a node that was killed can carry on."""

import time
from pathlib import Path
from typing import Literal

from surg_assist.common import Validated
from surg_assist.errors import blame
from surg_assist.files import replacing
from surg_assist.results.types import Trigger
from surg_assist.stored import Stored

_MAX_BYTES = 16 * 2**20


class Snapshot(Validated):
    model: str
    epoch: int
    origin_ns: int | None
    """The stamp of the operation's first frame; None before there has been one."""
    history: float
    state: list[float]
    last_trigger_id: int
    closing: list[Trigger]
    """The triggers that would close those now open."""


class _Contents(Stored):
    format_version: Literal[1] = 1
    operation_id: str
    saved_at: float
    """By the system's clock."""
    snapshot: Snapshot


class StateFile:
    def __init__(self, path: str) -> None:
        self.path = Path(path).expanduser()

    def save(self, operation_id: str, snapshot: Snapshot) -> None:
        contents = _Contents(operation_id=operation_id, saved_at=time.time(), snapshot=snapshot)
        with blame(f"can't write state_file {self.path}"), replacing(self.path) as partial:
            partial.write_text(contents.model_dump_json(), encoding="utf-8")

    def _read(self) -> _Contents:
        # Anything else at this path may be precious, so it is never overwritten.
        name = f"state_file {self.path}"
        with (
            blame(f"{name} is not one; delete it or name another", ValueError),
            self.path.open("rb") as file,
        ):
            return _Contents.parse(file.read(_MAX_BYTES), name)

    def load(self, operation_id: str, model: str, max_pause: float) -> Snapshot | str:
        """The operation to resume, or else why there is none."""
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return "nothing was saved"
        saved = self._read()
        if saved.operation_id != operation_id:
            return f"it is of operation '{saved.operation_id}'"
        if saved.snapshot.model != model:
            return f"it is of model {saved.snapshot.model}"
        if time.time() - saved.saved_at > max_pause:
            return "it is older than max_pause"
        return saved.snapshot
