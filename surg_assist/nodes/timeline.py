"""A recording's frames or rows, restamped for playing."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from surg_assist.anticipation.presence import Presence
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import StreamClock, Verdict

Item = TypeVar("Item", Frame, Presence)


def _without_outliers(source: Iterable[Item]) -> Iterator[Item]:
    """The player would otherwise wait for a lone stamp that lies far ahead."""
    clock = StreamClock(max_pause=math.inf)
    doubted: list[Item] = []
    for item in source:
        verdict = clock.judge(item.stamp_ns)
        if verdict in (Verdict.RESUMES, Verdict.RESTARTS):
            yield from doubted
        doubted = [item] if verdict == Verdict.DOUBTED else []
        if not doubted:
            yield item
    yield from doubted


def timeline(source: Iterable[Item], loop: bool) -> Iterator[Item]:
    """Items stamped from zero. Where the source's time goes back, as at a loop, theirs goes on."""
    now_ns = 0
    period_ns = NANOSECONDS // 25
    previous_ns = None
    while True:
        for item in _without_outliers(source):
            if previous_ns is not None:
                if item.stamp_ns > previous_ns:
                    period_ns = item.stamp_ns - previous_ns
                now_ns += period_ns
            previous_ns = item.stamp_ns
            yield replace(item, stamp_ns=now_ns)
        if not loop or previous_ns is None:
            return
