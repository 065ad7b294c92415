import json
import re
import sys

from support.commands import command, succeeds

DEMO = (sys.executable, "-m", "surg_assist.nodes.demo")


def test_the_demo_says_that_it_is_simulated_shows_results_and_ends():
    shown = succeeds(*DEMO, "--duration", 3).stdout
    assert "plays the simulator" in shown
    assert re.search(r"#\d+ \(\d+, \d+\).* next: \w+ in \d+ s", shown)
    assert "anticipation messages" in shown.splitlines()[-1]


def test_the_demo_refuses_a_missing_file():
    done = command(*DEMO, "--input", "nowhere.mp4")
    assert (done.returncode, done.stderr.count("\n"), "no such file" in done.stderr) == (2, 1, True)


def test_the_benchmark_over_dds_times_both_nodes():
    words = "surg-assist", "bench", "--ros", "--json", "--fps", 5, "--frames", 10
    report = json.loads(succeeds(*words).stdout)
    for node in (report["tip_node"], report["anticipation_node"]):
        assert 0 < node["p50_ms"] <= node["max_ms"]
        assert 0 < node["answered"] <= 1
        assert 50 < node["peak_memory_mb"] < 1000
