"""Where shipped files lie, and writing a file that must never be found half written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to. The file takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def shipped_folder(in_checkout: str, in_package: str) -> Path:
    """Data that a checkout keeps beside the package, and an installation inside it."""
    package = Path(__file__).resolve().parent
    return package / in_package if (package / in_package).is_dir() else package.parent / in_checkout
