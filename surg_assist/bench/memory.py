"""A process's memory, as Linux counts it."""

import re
from pathlib import Path
from typing import Literal


def megabytes(which: Literal["VmRSS", "VmHWM"], process: int | str = "self") -> float:
    """Resident now, or at its peak."""
    (kilobytes,) = re.findall(rf"{which}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return round(int(kilobytes) / 1024, 1)
