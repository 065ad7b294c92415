"""`surg-assist bench` and `surg-assist soak`."""

import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from surg_assist.bench.plan import Plan
from surg_assist.cli import options
from surg_assist.errors import InputError, blame
from surg_assist.evaluation.report.sections import Section, print_sections
from surg_assist.settings import AnticipationSettings, TipSettings, settings_of

Source = Annotated[
    Path | None, Option("--input", help="A video or bag to take frames from; else the simulator.")
]


def _plan(source: Path | None, size: str, fps: float, frames: int, **chosen: object) -> Plan:
    if not (sides := re.fullmatch(r"(\d+)[xX×](\d+)", size.strip())):  # noqa: RUF001
        raise InputError(f"--size must be like 1920x1080, not '{size}'")
    tips = options.settings_from(TipSettings, None, **settings_of(TipSettings, chosen))
    anticipation = options.settings_from(
        AnticipationSettings, None, **settings_of(AnticipationSettings, chosen)
    )
    width, height = map(int, sides.groups())
    with blame("bad option"):
        return Plan(
            source=source,
            width=width,
            height=height,
            fps=fps,
            frames=frames,
            tips=tips.model_dump(exclude_unset=True),
            anticipation=anticipation.model_dump(exclude_unset=True),
        )


def _over_dds(plan: Plan) -> dict[str, Any]:
    if not all(map(importlib.util.find_spec, ("rclpy", "surg_assist.msg"))):
        raise InputError("--ros needs the built package sourced: scripts/rosenv surg-assist bench")
    plan.pictures()  # Bad input is refused here, in one line.
    environment = dict(os.environ)
    if environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "SYSTEM_DEFAULT":
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    command = [sys.executable, "-m", "surg_assist.nodes.latency", plan.model_dump_json()]
    done = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=False)
    if done.returncode:
        raise Exit(done.returncode)
    return {"size": f"{plan.width}x{plan.height}", **json.loads(done.stdout.splitlines()[-1])}


def _tip_section(tips: dict[str, Any]) -> Section:
    columns = ("p50_ms", "p95_ms", "p99_ms", "mean_ms")
    rows = [
        *((f"  {stage}", times) for stage, times in tips["stages"].items()),
        ("whole frame", {key: tips[key] for key in columns}),
        ("PyTorch loop", {key: tips.get(f"baseline_{key}") for key in columns}),
        ("arithmetic floor", {"mean_ms": tips["floor_ms"]}),
    ]
    speed_up = tips.get("mean_speed_up")
    note = f"{speed_up}x the loop's mean speed" if speed_up else "the loop needs torch"
    return Section(f"{tips['model']}, {tips['fusion']}: {note}", rows=rows)


def _local_sections(report: dict[str, Any]) -> list[Section]:
    tips = [_tip_section(report[key]) for key in ("tips", "compact_tips") if key in report]
    step = {key: value for key, value in report["anticipation"].items() if key != "model"}
    return [*tips, Section(report["anticipation"]["model"], rows=[("anticipation step", step)])]


def _title(report: dict[str, Any]) -> str:
    plain = {key: value for key, value in report.items() if not isinstance(value, dict | list)}
    return "; ".join(f"{k}: {v:g}" if type(v) is float else f"{k}: {v}" for k, v in plain.items())


def bench(
    ros: Annotated[bool, Option("--ros", help="Time the real nodes over DDS.")] = False,
    source: Source = None,
    size: Annotated[str | None, Option(help="1920x1080, or with --ros 854x480.")] = None,
    fps: Annotated[float, Option(help="The camera's rate.")] = 25.0,
    frames: Annotated[int, Option(min=1, help="How many are timed.")] = 300,
    threads: Annotated[int | None, Option(help="For the networks, and the baseline's.")] = None,
    device: options.Device = None,
    fusion: options.Fusion = None,
    tip_model: options.Model = None,
    anticipation_model: options.Model = None,
    recogniser_model: options.Model = None,
    horizon: options.Horizon = None,
    as_json: options.Json = False,
) -> None:
    """Time each stage, beside plain PyTorch and the arithmetic floor."""
    from surg_assist.bench.local import benchmark

    plan = _plan(
        source,
        size or ("854x480" if ros else "1920x1080"),
        fps,
        frames,
        threads=threads,
        device=device,
        fusion=fusion,
        tip_model=tip_model,
        anticipation_model=anticipation_model,
        recogniser_model=recogniser_model,
        horizon=horizon,
    )
    report = _over_dds(plan) if ros else benchmark(plan)
    for warning in report.get("warnings", []):
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps(report, indent=2))
    elif ros:
        rows = [(name, report[name]) for name in ("tip_node", "anticipation_node")]
        print_sections(_title(report), [Section("From publishing to the result", rows=rows)])
    else:
        print_sections(_title(report), _local_sections(report))


def soak(
    hours: Annotated[float, Option(min=0, max=48, help="The operation's length.")] = 4.0,
    source: Source = None,
    device: options.Device = None,
    as_json: options.Json = False,
    tip_model: options.Model = None,
) -> None:
    """Run a long operation, time-compressed. Exits with 1 if memory or time per frame grows."""
    from surg_assist.bench import soak as soaking

    if not hours > 0:
        raise InputError("--hours must be above 0")
    plan = _plan(source, "854x480", fps=25, frames=1, device=device, tip_model=tip_model)
    report = soaking.soak(plan, hours)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        rows = [(str(number), part) for number, part in enumerate(report["parts"], 1)]
        print_sections(_title(report), [Section("By part of the operation", rows=rows)])
    if not report["flat"]:
        raise Exit(1)
