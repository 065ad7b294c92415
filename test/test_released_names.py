"""Code that was written against the release still imports, and its calls still fit."""

import importlib
import inspect
import re
from functools import reduce
from pathlib import Path

import pytest


def released_modules():
    modules = {}
    for line in Path(__file__).with_name("released_names.txt").read_text().splitlines():
        if line.startswith(" "):
            modules[next(reversed(modules))].append(line.strip())
        elif not line.startswith("#"):
            modules[line] = []
    return modules


def check_calls(function, released):
    """Raises a TypeError unless each parameter has kept its name, its place and its default."""
    signature = inspect.signature(function)
    positional = re.findall(r"\w+", released.partition("*")[0])
    signature.bind_partial(*positional)
    for place, name in enumerate(positional):
        if name != "_" and list(signature.parameters)[place] != name:
            raise TypeError(f"parameter {place + 1} is no longer {name}")
    keywords = released.partition("*")[2].split()
    signature.bind_partial(**{word.rstrip("?"): None for word in keywords})
    required = [word for word in released.partition("*")[0].split() if "?" not in word]
    signature.bind(*required, **{word: None for word in keywords if "?" not in word})


def broken_names(module_name, entries):
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        yield f"{module_name}: {error}"
        return
    for entry in entries:
        name, has_signature, parameters = entry.removesuffix(")").partition("(")
        try:
            found = reduce(getattr, name.split("."), module)
            if has_signature:
                check_calls(found, parameters)
        except (AttributeError, TypeError) as error:
            yield f"{module_name}.{entry}: {error}"


@pytest.mark.parametrize("needs_ros", [False, True])
def test_every_released_name_is_still_there(needs_ros):
    if needs_ros:
        pytest.importorskip("surg_assist.msg", reason="the built workspace is not sourced")
    modules = {
        name: entries
        for name, entries in released_modules().items()
        if name.startswith("surg_assist.nodes") == needs_ros
    }
    assert len(modules) > 10
    broken = [line for name, entries in modules.items() for line in broken_names(name, entries)]
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize(
    "changed", [lambda b, a=1: 0, lambda a, b: 0, lambda a: 0, lambda a, b=1, *, c: 0]
)
def test_a_changed_signature_is_noticed(changed):
    check_calls(lambda a, b=1, c=2: 0, "a b?")
    with pytest.raises(TypeError):
        check_calls(changed, "a b?")
