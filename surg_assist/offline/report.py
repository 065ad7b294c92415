"""`report.html` of a run."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from surg_assist.evaluation.report.figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    id_legend,
    new_figure,
    plot_by_id,
)
from surg_assist.evaluation.report.sections import Section
from surg_assist.evaluation.report.workflow import workflow_sections
from surg_assist.offline.log import MOST_EVENTS, RunLog
from surg_assist.results.types import Event
from surg_assist.runtime.stopwatch import percentiles

_MARKS = {
    Event.PREPARE: ("^", ORANGE),
    Event.IN_USE: ("o", GREEN),
    Event.RELEASED: ("s", GREY),
    Event.CANCEL: ("X", RED),
}
_MOST_ROWS = 100


def _time_axis(axes: Axes, log: RunLog) -> None:
    for fault in log.faults:
        axes.axvspan(fault.start, fault.end, color=RED, alpha=0.12)
    axes.set_xlim(-0.01 * log.duration - 0.01, 1.01 * log.duration + 0.01)


def _timelines(log: RunLog) -> Figure:
    times, forecasts, presence = map(np.array, zip(*log.forecasts.items, strict=True))
    figure, (tools, *rows) = new_figure(len(log.instruments) + 1, 1, 1.6, sharex=True)
    time_edges = np.append(times, times[-1] + 1)
    tool_edges = np.arange(len(log.tools) + 1) - 0.5
    tools.pcolormesh(time_edges, tool_edges, presence.T, cmap="Greens", vmin=0, vmax=1)
    tools.set_yticks(range(len(log.tools)), log.tools, fontsize=7)
    tools.set_title("Tools seen", loc="left")
    tools.grid(False)
    for axes, name, values in zip(rows, log.instruments, forecasts.transpose(1, 2, 0), strict=True):
        time, lower, upper, doubt = values
        band: dict[str, Any] = {"color": BLUE, "linewidth": 0}
        axes.fill_between(times, lower, upper, alpha=0.15, label="10th to 90th percentile", **band)
        axes.fill_between(times, time - doubt, time + doubt, alpha=0.4, label="epistemic", **band)
        axes.plot(times, time, color=BLUE, linewidth=1, label="time to use")
        for event, (marker, colour) in _MARKS.items():
            at = [t for t, one in log.triggers if (one.instrument, one.event) == (name, event)]
            level = log.horizon * (-0.1 if event in (Event.PREPARE, Event.IN_USE) else -0.23)
            axes.plot(at, [level] * len(at), marker, color=colour, label=event.name)
        axes.set(ylim=(-0.32 * log.horizon, 1.05 * log.horizon), ylabel="seconds")
        axes.set_yticks(np.linspace(0, log.horizon, 3))
        axes.set_title(name, loc="left")
        _time_axis(axes, log)
    rows[-1].set_xlabel("seconds")
    figure.legend(*rows[0].get_legend_handles_labels(), loc="outside upper center", ncols=7)
    return figure


def _tracks(log: RunLog) -> Figure:
    time, ids, *places = np.reshape([t for tips in log.tips.items for t in tips], (-1, 4)).T
    figure, rows = new_figure(2, 1, 1.9, sharex=True)
    for axes, place, label in zip(rows, places, ("x / width", "y / height"), strict=True):
        plot_by_id(axes, time, place, ids)
        axes.set(ylim=(1, 0) if "y" in label else (0, 1), ylabel=label)
        _time_axis(axes, log)
    rows[-1].set_xlabel("seconds")
    id_legend(figure, ids)
    return figure


def _listing_note(count: int) -> str:
    if count <= _MOST_ROWS:
        return "" if count else "None."
    total = f"{count} or more" if count >= MOST_EVENTS else count
    return f"The first {_MOST_ROWS} of {total} are listed."


def _anticipation_sections(log: RunLog) -> list[Section]:
    events = Counter((one.instrument, one.event) for _, one in log.triggers)
    rows = [(name, {e.name: events[name, e] for e in _MARKS}) for name in log.instruments]
    note = "0 is present, and the horizon is 'not expected'. Red shading marks stream faults."
    counted = f"Of the first {MOST_EVENTS}. " if len(log.triggers) == MOST_EVENTS else ""
    return [
        *workflow_sections(log.workflow.items, log.instruments),
        Section("Anticipation", note, plot=lambda: _timelines(log)),
        Section("Triggers", f"{counted}triggers.csv lists each one.", rows),
    ]


def _tip_sections(log: RunLog) -> list[Section]:
    note = (
        "Each tip has its id and its 95% ellipse. "
        "NO_VIEW frames, and the second before them, are left out, since they can show people."
    )
    pictures = [(f"{time:.1f} s", picture) for time, picture in log.pictures.items]
    return [
        Section("Tip tracks", "Each id has a colour.", plot=lambda: _tracks(log)),
        Section("Sample overlays", note, pictures=pictures),
    ]


def run_sections(log: RunLog) -> list[Section]:
    sections = []
    if log.warnings:
        sections.append(Section("Warnings", rows=[(warning, {}) for warning in log.warnings]))
    if log.forecasts.items:
        sections += _anticipation_sections(log)
    if log.tips.items:
        sections += _tip_sections(log)
    faults = [(one.what, {"from_s": one.start, "to_s": one.end}) for one in log.faults]
    timing = [(stage, percentiles(values.items)) for stage, values in log.milliseconds.items()]
    return [
        *sections,
        Section("Stream faults", _listing_note(len(faults)), faults[:_MOST_ROWS]),
        Section("Timing", "Without reading the input or writing these files.", timing),
    ]
