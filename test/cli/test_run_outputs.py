"""The bag, the report and the overlay, also of a run that ends early."""

import re
import shutil
import signal
import subprocess

import numpy as np
import pytest

from support import media
from support.bags import write_bag
from support.commands import inside, refusal, report_of, rows, works
from surg_assist.evaluation.recorded import recorded_tips
from surg_assist.frames.sources import open_source
from surg_assist.offline.log import Thinned


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Of a short video whose name is markup."""
    folder = tmp_path_factory.mktemp("run")
    video = media.write_video(folder / "<img src=x onerror=alert(1)>.mp4", media.pictures(12))
    works("surg-assist", "run", video, "--out", folder / "out", "--overlay")
    return video, folder / "out"


def test_the_report_is_one_offline_file_in_which_names_stay_text(run):
    page = (run[1] / "report.html").read_text()
    assert "<h1>&lt;img src=x onerror=alert(1)&gt;.mp4</h1>" in page
    assert {url[:5] for url in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    for title in (
        "Anticipation",
        "Triggers",
        "Tip tracks",
        "Sample overlays",
        "Stream faults",
        "Timing",
    ):
        assert f"<h2>{title}</h2>" in page


def test_the_overlay_marks_the_tips_at_the_sources_times(run):
    frames = list(open_source(run[1] / "overlay.mp4"))
    assert [frame.stamp_ns for frame in frames] == [40_000_000 * index for index in range(12)]
    tip = rows(run[1] / "tips.csv")[0]
    blue, green, red = frames[0].image[round(float(tip["y"])), round(float(tip["x"]))]
    assert green > 150 > max(blue, red)


def test_recorded_tips_score_as_the_pipelines_do(run, tmp_path):
    labels = [f"{run[0]},{i},{x},{y}" for i in (4, 9) for x, y in media.rendering(i).tips]
    (tmp_path / "tips.csv").write_text("\n".join(["source,frame,x,y", *labels]))
    live = report_of("evaluate", "tips", tmp_path, "--fusion", "auto")["overall"]
    recorded = report_of("evaluate", "tips", tmp_path, "--results", run[1] / "results")["overall"]
    assert (recorded["matched"], recorded["f1"]) == (4, live["f1"])
    assert recorded["median_error_pixels"] == pytest.approx(live["median_error_pixels"], abs=1e-3)


def test_a_looping_bag_with_faults(tmp_path):
    pictures = media.pictures(7)
    pictures[3] = np.zeros_like(pictures[3])
    stamps = [round(1e9 * s) for s in (50, 50.04, 50.04, 50.2, 55, 20, 0)]
    works("surg-assist", "run", write_bag(tmp_path / "bag", pictures, stamps), "--out", tmp_path)
    assert {row["frame"] for row in rows(tmp_path / "tips.csv")} == set("01456")
    page = (tmp_path / "report.html").read_text()
    for fault in ("repeated or early", "NO_VIEW", "A pause", "jumped back", "zero stamp"):
        assert fault in page


def test_a_damaged_bag_keeps_what_came_before(tmp_path):
    file = write_bag(tmp_path / "bag", media.pictures(12)) / "bag.mcap"
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    done = inside("surg-assist", "run", file, "--out", tmp_path)
    _, results = recorded_tips(tmp_path / "results")
    assert done.returncode == 2
    assert f"cut short or damaged; {tmp_path} holds the first {len(results)} frames" in done.stderr
    assert "Early: " in (tmp_path / "report.html").read_text()


def test_an_interrupted_run_leaves_valid_files(tmp_path):
    video = media.write_video(tmp_path / "long.mp4", media.pictures(10) * 60)
    words = ["surg-assist", "run", video, "--out", tmp_path, "--overlay"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "tips.csv").exists() or len(rows(tmp_path / "tips.csv")) < 6:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    done = int(rows(tmp_path / "tips.csv")[-1]["frame"]) + 1
    assert len(recorded_tips(tmp_path / "results")[1]) == done < 600
    assert len(list(open_source(tmp_path / "overlay.mp4"))) == done
    assert "interrupted" in (tmp_path / "report.html").read_text()


def test_force_spares_a_results_folder_that_is_not_ours(run, tmp_path):
    shutil.copytree(run[1] / "results", tmp_path / "results")
    assert "overwritten" in refusal(
        "surg-assist", "run", tmp_path / "results", "--out", tmp_path, "--force"
    )
    (tmp_path / "results/thesis.tex").write_text("precious")
    assert "thesis.tex" in refusal("surg-assist", "run", run[0], "--out", tmp_path, "--force")
    assert len(list((tmp_path / "results").iterdir())) == 3


@pytest.mark.parametrize("count", [0, 8, 9, 1000])
def test_thinning_is_bounded_and_even(count):
    kept = Thinned(8)
    for index in range(count):
        kept.offer(index.__int__)
    assert min(count, 4) <= len(kept.items) <= 8
    assert len(set(np.diff(kept.items))) <= 1
