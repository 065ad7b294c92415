"""The plots' common look."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, GREY = "#1f6fb2", "#e08a00", "#2a9150", "#c8372d", "#777777"
STYLE = {
    "font.size": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # Users' names may hold dollar signs.
}


def new_figure(
    rows: int, columns: int, row_height: float, sharex: bool = False
) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure  # Slow to import, and tables don't need it.

    figure = Figure((11, 0.6 + rows * row_height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, sharex=sharex, squeeze=False).flat)
