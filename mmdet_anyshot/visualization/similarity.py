"""What UniT's novel classes borrow from."""

from collections.abc import Sequence
from pathlib import Path

import mmcv
import numpy as np
from matplotlib.patches import Rectangle

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.visualization.figures import (
    BASE_COLOUR,
    NOVEL_COLOUR,
    literal,
    new_figure,
    save_figure,
)


def plot_similarity(weights: np.ndarray, split: ClassSplit, out: str | Path) -> None:
    """A heat map of (novel, base) weights."""
    figure = new_figure(
        min(2.5 + 0.35 * len(split.base), 60), min(1.8 + 0.35 * len(split.novel), 60)
    )
    axes = figure.subplots()
    figure.colorbar(axes.imshow(weights, cmap='Blues', vmin=0, aspect='auto'), label='share')
    axes.set_xticks(
        range(len(split.base)),
        map(literal, split.base),
        rotation=60,
        ha='right',
        rotation_mode='anchor',
    )
    axes.set_yticks(range(len(split.novel)), map(literal, split.novel))
    axes.set(xlabel='base class', ylabel='novel class', title='Lingual similarity')
    save_figure(figure, out)


def plot_borrowed(
    photo: str,
    box: Sequence[float],
    title: str,
    weights: np.ndarray,
    base: Sequence[str],
    out: str | Path,
) -> None:
    """One detection on its photo, beside the largest entries of its row of S(z)."""
    figure = new_figure(10, 4)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    left.imshow(mmcv.imread(photo, channel_order='rgb'))
    colour = tuple(np.divide(NOVEL_COLOUR, 255))
    left.add_patch(
        Rectangle(
            (box[0], box[1]), box[2] - box[0], box[3] - box[1], fill=False, color=colour, lw=3
        )
    )
    left.set(title=literal(title), xticks=[], yticks=[])
    largest = np.argsort(weights)[-8:]
    right.barh(
        [literal(base[i]) for i in largest], weights[largest], color=np.divide(BASE_COLOUR, 255)
    )
    right.set(title='Base classes borrowed from', xlabel='share of S(z)')
    save_figure(figure, out)
