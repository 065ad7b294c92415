"""The installed commands, run as a user runs them."""

import csv
import subprocess


def command(*words, **options):
    words = [str(word) for word in words]
    return subprocess.run(words, capture_output=True, text=True, timeout=600, **options)


def succeeds(*words, **options):
    done = command(*words, **options)
    assert done.returncode == 0, done.stderr
    return done


def refusal(*words):
    """The one line that a command fails with."""
    done = command(*words)
    assert done.returncode == 2, done.stderr
    (line,) = done.stderr.splitlines()
    return line


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
