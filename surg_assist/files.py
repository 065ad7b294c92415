"""Where shipped files lie, and writing a file that must never be found half written."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Give `path` to a file error that names no file, as that of a full disk doesn't."""
    try:
        yield
    except OSError as error:
        if error.filename:
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


class _NamedFile(io.FileIO):
    def write(self, data: Any) -> int:
        with naming(str(self.name)):
            return super().write(data)


def open_lines(path: Path) -> TextIO:
    """A new UTF-8 file that is written a whole line at a time, and whose errors name it."""
    file = io.BufferedWriter(_NamedFile(path, "w"))
    return io.TextIOWrapper(file, encoding="utf-8", newline="", line_buffering=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to. The file takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        with naming(path):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def shipped_folder(in_checkout: str, in_package: str) -> Path:
    """Data that a checkout keeps beside the package, and an installation inside it."""
    package = Path(__file__).resolve().parent
    return package / in_package if (package / in_package).is_dir() else package.parent / in_checkout
