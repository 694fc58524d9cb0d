"""ROC, confusion and calibration plots. They need no display, and no Qt."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mil_viewer.arrays import Floats, Ints
from mil_viewer.explain.agreement import binary_auc
from mil_viewer.store.atomic import replacing
from mil_viewer.training.metrics import confusion
from mil_viewer.training.survival import kaplan_meier

# Okabe and Ito's colours, which readers with a colour-vision deficiency can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
CALIBRATION_BINS = 5


def write_plots(folder: Path, classes: Sequence[str], labels: Ints, probabilities: Floats) -> None:
    names = [name.replace("$", r"\$") for name in classes]  # Otherwise read as mathematics.
    for name, draw in (("roc", _roc), ("confusion", _confusion), ("calibration", _calibration)):
        with _plot(folder / f"{name}.png") as axes:
            draw(axes, names, labels, probabilities)


def write_survival_plot(folder: Path, times: Floats, events: Ints, chances: Floats) -> None:
    """The groups are divided at the median risk of the validation slides, not of these."""
    with _plot(folder / "kaplan-meier.png") as axes:
        for name, group in (("Lower risk", chances <= 0.5), ("Higher risk", chances > 0.5)):
            if group.any():
                at, shares = kaplan_meier(times[group], events[group])
                title = f"{name}: {group.sum():,} slides, {events[group].sum():,} events"
                (line,) = axes.step(at, shares, where="post", label=title)
                lost = times[group & (events == 0)]
                axes.plot(
                    lost,
                    shares[np.searchsorted(at, lost, "right") - 1],
                    "|",
                    color=line.get_color(),
                )
        axes.set(
            title="Kaplan-Meier", xlabel="Time", ylabel="Share without an event", ylim=(0, 1.03)
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)


@contextmanager
def _plot(path: Path) -> Iterator[Axes]:
    figure = Figure((4.6, 4.4), layout="constrained")
    axes = figure.add_subplot()
    axes.set_prop_cycle(color=COLOURS)
    yield axes
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=200)


def _curved_classes(names: Sequence[str], labels: Ints) -> list[int]:
    """With two classes, one curve says it all."""
    present = np.unique(labels).tolist()
    return [] if len(present) < 2 else [1] if len(names) == 2 else present


def _unit_square(axes: Axes, title: str, across: str, up: str) -> None:
    axes.plot((0, 1), (0, 1), ":", color="grey", zorder=0)
    axes.set(title=title, xlabel=across, ylabel=up, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right", frameon=False)


def _roc(axes: Axes, names: Sequence[str], labels: Ints, probabilities: Floats) -> None:
    for index in _curved_classes(names, labels):
        case = labels == index, probabilities[:, index]
        axes.plot(*roc_curve(*case)[:2], label=f" {names[index]}: AUC {binary_auc(*case):.3f}")
    _unit_square(axes, f"ROC, {len(labels):,} slides", "1 − specificity", "Sensitivity")


def _calibration(axes: Axes, names: Sequence[str], labels: Ints, probabilities: Floats) -> None:
    for index in _curved_classes(names, labels):
        stated = probabilities[:, index]
        bins = np.minimum((stated * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        points = [
            (
                stated[bins == each].mean(),
                np.mean(labels[bins == each] == index),
                np.sum(bins == each),
            )
            for each in np.unique(bins)
        ]
        axes.plot(*np.transpose(points)[:2], "o-", label=f" {names[index]}")
        for x, y, slides in points:
            axes.annotate(
                str(slides), (x, y), (-5, 5), textcoords="offset points", ha="right", size=7
            )
    title = "Calibration, with the slides at each point"
    _unit_square(axes, title, "Probability stated", "Share that truly are")


def _confusion(axes: Axes, names: Sequence[str], labels: Ints, probabilities: Floats) -> None:
    counts = confusion(labels, probabilities)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), slides in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(slides), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Confusion", xlabel="Likeliest class", ylabel="Label")
