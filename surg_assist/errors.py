"""The error that users are meant to read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

_URL_LOGIN = re.compile(r"(?<=://)\S*@")
"""The `user:password@` of a URL."""


class InputError(Exception):
    """A file, frame or setting can't be used. The message is one line that names the cause."""

    def __init__(self, message: str) -> None:
        one_line = " ".join(message.split())
        super().__init__(_URL_LOGIN.sub("", one_line))


@contextmanager
def blame(subject: object, *kinds: type[Exception]) -> Iterator[None]:
    """Turn file errors, validation errors and `kinds` into an `InputError` about `subject`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{subject}: {_describe(error)}") from error
    except OSError as error:
        raise InputError(f"{subject}: {error.strerror or error}") from error
    except kinds as error:
        raise InputError(f"{subject}: {getattr(error, 'strerror', error)}") from error


def _describe(error: ValidationError) -> str:
    problems = []
    for problem in error.errors()[:3]:
        name = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        value = problem["input"]
        got = f" (got {value!r})" if name and isinstance(value, int | float | str) else ""
        problems.append(f"{name}: {message}{got}" if name else message)
    return "; ".join(problems)
