"""One run, from its input to its report."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from surg_assist.anticipation.pipeline import AnticipationPipeline, PresencePipeline
from surg_assist.errors import InputError
from surg_assist.evaluation.report.page import write_page
from surg_assist.frames.sources import Source
from surg_assist.frames.tool_table import read_tool_table
from surg_assist.offline.outputs import REPORT, Outputs
from surg_assist.offline.replay import FrameReplay, PresenceReplay
from surg_assist.offline.report import run_sections
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.signals import StopRequest
from surg_assist.tips.pipeline import TipPipeline

Item = TypeVar("Item")


@dataclass(frozen=True)
class Outcome:
    summary: str
    signal: int
    """The one that stopped the run early, or 0."""


def _until(
    stop: StopRequest, items: Iterable[Item], total: int | None, unit: str
) -> Iterator[Item]:
    with tqdm(items, total=total, unit=unit) as progress:
        for item in progress:
            if stop.is_set:
                return
            yield item


@contextmanager
def _reported(
    name: str, out: Path, outputs: Outputs, facts: dict[str, str]
) -> Iterator[StopRequest]:
    """Close the outputs and write the report, even of a run that ends at damage or a signal."""
    stop, damage = StopRequest(), None
    with outputs:
        try:
            yield stop
        except InputError as error:
            damage = error
    ending = f"Early: {damage}" if damage else "Early: interrupted" if stop.is_set else "Complete"
    log = outputs.log
    facts = {**facts, "Length": f"{log.duration:.1f} s", "Frames": log.counts, "Ended": ending}
    write_page(out / REPORT, name, {k: v for k, v in facts.items() if v}, run_sections(log))
    if damage:
        raise InputError(f"{damage}; {out} holds the first {log.outcomes.total()} frames")


def run_table(path: Path, out: Path, settings: AnticipationSettings) -> Outcome:
    pipeline = PresencePipeline(settings)
    table = read_tool_table(path, pipeline.tools)
    stamps = table.stamps_ns
    outputs = Outputs(out, pipeline, settings, stamps[0])
    facts = {"Input": "Known tool presence", "Anticipation": pipeline.model}
    with (
        _reported(path.name, out, outputs, facts) as stop,
        closing(PresenceReplay(pipeline, outputs)) as replay,
    ):
        for second in _until(stop, zip(stamps, table.presence, strict=True), len(stamps), "s"):
            replay.feed(*second)
    return Outcome(f"{replay.count} seconds of tool presence", stop.number)


def run_frames(
    source: Source,
    name: str,
    out: Path,
    tip_settings: TipSettings,
    settings: AnticipationSettings,
    overlay: bool = False,
) -> Outcome:
    tips, anticipation = TipPipeline(tip_settings), AnticipationPipeline(settings)
    frames = iter(source)
    first = next(frames, None)  # Before any output is made or replaced.
    if first is None:
        raise InputError("the input holds no frames")
    outputs = Outputs(out, anticipation, settings, first.stamp_ns, overlay)
    facts = {
        "Tips": f"{tips.model}, {tips.fusion}, on {tips.device}",
        "Anticipation": anticipation.model,
    }
    with (
        _reported(name, out, outputs, facts) as stop,
        closing(FrameReplay(tips, anticipation, outputs)) as replay,
    ):
        for frame in _until(stop, chain([first], frames), source.length, "frame"):
            replay.feed(frame)
    return Outcome(f"{replay.count} frames ({outputs.log.counts})", stop.number)
