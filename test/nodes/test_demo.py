import re
import sys

from support.commands import refusal, succeeds

DEMO = (sys.executable, "-m", "surg_assist.nodes.demo")


def test_the_demo_says_that_it_is_simulated_shows_results_and_ends():
    shown = succeeds(*DEMO, "--duration", 3).stdout
    assert "plays the simulator" in shown
    assert re.search(r"#\d+ \(\d+, \d+\).* next: \w+ in \d+ s", shown)
    assert "anticipation messages" in shown.splitlines()[-1]


def test_the_demo_refuses_a_missing_file():
    assert "no such file" in refusal(*DEMO, "--input", "nowhere.mp4")
