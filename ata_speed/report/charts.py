"""The look of every chart, and how one becomes a matplotlib Figure or an SVG."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ata_speed.models.arrays import Ints
from ata_speed.report.document import Chart
from ata_speed.report.wording import count, form_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED = PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
INK, GREY, FAINT, BAND = "#1c2733", "#66727f", "#e6eaee", "#e0f1ea"
PAGE_INCHES = 9.4
LONGEST_LABEL = 28
LEGEND_LETTERS = 60  # what fits above a half-width chart, a key's line counting as 6

T = TypeVar("T")

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a form may be called "$5 or $10"
    "text.usetex": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": GREY,
    "axes.edgecolor": "#aab3bc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # a fixed place spares a layout pass
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
}


def figure(chart: Chart) -> Figure:
    """The chart as a Figure that pyplot knows nothing of."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    width, height = PAGE_INCHES if chart.wide else PAGE_INCHES / 2, chart.height
    with rc_context(_STYLE):
        drawing = Figure(figsize=(width, height))
        # Margins are fixed: measuring the labels to fit them would double the time.
        drawing.subplots_adjust(
            left=chart.left / width,
            right=1 - 0.2 / width,
            bottom=0.5 / height,
            top=1 - 0.32 / height,
            wspace=0.25,
        )
        chart.draw(*drawing.subplots(1, chart.panels, squeeze=False)[0])
    # Without pyplot, a notebook would show only the figure's name.
    vars(drawing)["_repr_svg_"] = partial(_as_svg, drawing, chart.name)
    return drawing


def svg(chart: Chart) -> str:
    """The chart as an <svg> element whose text the browser sets."""
    return _as_svg(figure(chart), chart.name)


def _as_svg(drawing: Figure, name: str) -> str:
    from matplotlib import rc_context

    text = io.StringIO()
    # The salt keeps ids apart between the charts of a page, and the same between runs.
    with rc_context(_STYLE | {"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser has them
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        drawing.savefig(text, format="svg", metadata=no_metadata)
    return "<svg" + text.getvalue().partition("<svg")[2]


def label(name: object) -> str:
    """A user's name for something, short enough for a legend or an axis."""
    text = " ".join(str(name).split())
    text = text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
    # A legend skips labels that start with an underscore.
    return "\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text


def legend(axes: Axes) -> None:
    """One row of keys above the plot, where it hides nothing."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=8,
        borderaxespad=0.2,
        borderpad=0,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1.2,
    )


def curves(
    axes: Axes, x: ArrayLike, ys: ArrayLike, name: str, color: str = BLUE, width: float = 1.8
) -> None:
    """Any number of like curves, one per row of `ys`, in one colour and under one key."""
    from matplotlib.collections import LineCollection

    points = np.stack(np.broadcast_arrays(x, np.atleast_2d(ys)), axis=-1)
    many = len(points)
    lines: Sequence[Any] = list(points)
    alpha = float(np.clip(2 / np.sqrt(many), 0.12, 1))
    width = width if many == 1 else 1.4
    axes.add_collection(LineCollection(lines, colors=color, alpha=alpha, linewidths=width))
    axes.plot([], [], color=color, label=label(name))
    axes.autoscale_view()


def keyed_curves(axes: Axes, x: ArrayLike, ys_by_key: Mapping[str, ArrayLike]) -> None:
    """A colour per key. Matched forms coincide, so each line is thinner than the one beneath."""
    widths = 1.8 + min(1.2, 3 / len(ys_by_key)) * np.arange(len(ys_by_key))[::-1]
    colors = PALETTE if len(ys_by_key) > 1 else ["#3b9bd6"]  # light enough to show dashes on
    for (key, ys), width, color in zip(ys_by_key.items(), widths, cycle(colors)):
        curves(axes, x, ys, key, color, width)


def comparison(axes: Axes, x: ArrayLike, y: ArrayLike, name: str, dashes: str = "--") -> None:
    """The curve that the others are compared with, dark and on top of them."""
    axes.plot(x, y, color=INK, linestyle=dashes, linewidth=1.2, label=label(name), zorder=3)


def bundles(names: Sequence[str], forms: Sequence[T]) -> dict[str, Sequence[T]]:
    """A key for each of a few forms, or one key for them all.

    >>> bundles("AB", [1, 2]), bundles("ABCDEFG", range(7))
    ({'form A': [1], 'form B': [2]}, {'7 forms': range(0, 7)})
    """
    names = [*map(form_name, names)]
    keys = [*map(label, names), "Reference"]
    if len(names) == 1 or (len(names) <= 4 and sum(len(key) + 6 for key in keys) < LEGEND_LETTERS):
        return {name: [form] for name, form in zip(names, forms, strict=True)}
    return {count(len(forms), "form"): forms}


def spread(values: ArrayLike, most: int) -> Ints:
    """The positions of the smallest value, the largest, and evenly ranked ones between.

    >>> spread([50, 10, 40, 20, 30], most=3)
    array([1, 4, 0])
    """
    order = np.argsort(values)
    return order[np.linspace(0, len(order) - 1, min(most, len(order))).round().astype(int)]


def percent_axis(axis: Any) -> None:
    """Label `axes.xaxis` or `axes.yaxis`, which holds proportions, in percent."""
    axis.set_major_formatter(lambda value, _: f"{100 * value:zg}%")
