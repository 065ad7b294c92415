"""Scores of tips, as sections."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from surg_assist.evaluation.report.figures import new_figure
from surg_assist.evaluation.report.sections import Section, picked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCORES = ("sim", "precision", "recall", "f1", "median_error_pixels", "median_error_percent")


def _bars(table: dict[str, dict[str, float | None]], label: str) -> "Figure":
    figure, (axes,) = new_figure(1, 1, 2.6)
    groups, width = list(next(iter(table.values()))), 0.8 / len(table)
    for index, (name, row) in enumerate(table.items()):
        heights = [value or 0 for value in row.values()]
        axes.bar(np.arange(len(groups)) + (index + 0.5) * width - 0.4, heights, width, label=name)
    axes.set_xticks(range(len(groups)), groups)
    axes.set(ylabel=label, ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=len(table))
    return figure


def _error_plot(methods: dict[str, Any]) -> "Figure":
    figure, (axes,) = new_figure(1, 1, 3)
    for name, method in methods.items():
        axes.plot(*method["error_by_uncertainty"].values(), "o-", label=name)
    axes.set(xlabel="uncertainty", ylabel="mean error, % of the diagonal", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=len(methods))
    return figure


def tip_sections(report: dict[str, Any]) -> list[Section]:
    methods = report["methods"]
    overall = {name: method["overall"] for name, method in methods.items()}
    each = {
        f"{source}: {name}": method["sources"][source]
        for source in report["sources"]
        for name, method in methods.items()
    }
    by_source = {n: {s: row["f1"] for s, row in m["sources"].items()} for n, m in methods.items()}
    dynamic = {name: methods[name] for name in ("u-fus", "m-fus") if name in methods}
    trust = {f"{n} {where}": m[f"trusted_{where.replace(' ', '_')}"]
             for n, m in dynamic.items() for where in ("in map", "at tips")}  # fmt: skip
    sections = [
        Section(
            "Methods",
            "Errors are over matched tips. 'in ellipse' is the share inside their 95% ellipse.",
            picked(overall, "frames", "labelled", "published", *_SCORES, "in_ellipse"),
        ),
        Section("Sources", "", picked(each, "labelled", *_SCORES), partial(_bars, by_source, "F1")),
    ]
    if report["t_tests"]:
        note = "On each frame's SIM. Neighbouring frames are alike, so p is optimistic."
        sections.append(Section("Paired t-tests", note, list(report["t_tests"].items())))
    if trust:
        note = (
            "Shares of flow weights under 1/3, between, and over 2/3, where saliency is over 0.1."
        )
        plot = partial(_bars, trust, "share")
        sections.append(Section("Which modality was trusted", note, list(trust.items()), plot))
    correlations = picked(methods, "error_correlation")
    note = "Pearson's correlation over matched tips, and means over eight groups of them."
    plot = partial(_error_plot, methods)
    return [*sections, Section("Error against uncertainty", note, correlations, plot)]
