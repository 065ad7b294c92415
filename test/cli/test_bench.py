"""What the benchmarks report. How fast anything is, they alone say."""

import json

import pytest

from support.commands import inside, refusal, report_of


def test_bench_reports_each_stage_the_baseline_and_the_floor():
    report = report_of("bench", "--frames", 3, "--size", "640x360", "--device", "cpu")
    tips = report["tips"]
    assert (report["device"], report["size"]) == ("cpu", "640x360")
    assert list(tips["stages"]) == ["preprocess", "flow", "networks", "tracking"]
    assert 0 < tips["stages"]["networks"]["p50_ms"] < tips["p50_ms"] <= tips["p99_ms"]
    assert tips["speed_up"] == pytest.approx(tips["baseline_p50_ms"] / tips["p50_ms"], abs=0.01)
    assert tips["floor_ms"] == pytest.approx(1000 * tips["gflop"] / tips["matrix_gflops"], 0.01)
    assert min(report["anticipation"]["p50_ms"], report["peak_memory_mb"]) > 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--size", "big"], "1920x1080"), (["--size", "99999x99999"], "8K"), (["--fps", "0"], "fps")],
)
def test_a_mistake_gives_one_line(words, cause):
    assert cause in refusal("surg-assist", "bench", *words)


def test_a_short_soak_goes_through_both_pipelines():
    done = inside("surg-assist", "soak", "--hours", 64 / 3600, "--json")
    report = json.loads(done.stdout)
    assert (report["frames"], report["history_s"], len(report["parts"])) == ({"OK": 32}, 60, 8)
    assert done.returncode == (0 if report["flat"] else 1)
