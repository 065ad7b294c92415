"""The installed commands, run as a user runs them."""

import contextlib
import csv
import importlib
import io
import json
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest

from surg_assist.signals import STOP_SIGNALS


def command(*words, **options):
    words = [str(word) for word in words]
    return subprocess.run(words, capture_output=True, text=True, timeout=600, **options)


def succeeds(*words, **options):
    done = command(*words, **options)
    assert done.returncode == 0, done.stderr
    return done


def refusal(*words):
    """The one line that a command fails with."""
    done = inside(*words)
    assert done.returncode == 2, done.stderr
    (line,) = done.stderr.splitlines()
    return line


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def inside(*words):
    """As `command`, but in this process, which spares the imports."""
    name, *arguments = map(str, words)
    module = "surg_assist.cli.main" if name == "surg-assist" else "surg_assist_training.main"
    out, err = io.StringIO(), io.StringIO()
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    with (
        patch.object(sys, "argv", [name, *arguments]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        importlib.import_module(module).main()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return subprocess.CompletedProcess(words, stop.value.code or 0, out.getvalue(), err.getvalue())


def works(*words):
    done = inside(*words)
    assert done.returncode == 0, done.stderr
    return done


def report_of(*words):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(works("surg-assist", *words, "--json").stdout, parse_constant=refuse)
