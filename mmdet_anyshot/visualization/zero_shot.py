"""The charts of the ZS-YOLO paper."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.datasets.zero_shot import TEST_SETS
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.intervals import Estimate
from mmdet_anyshot.evaluation.zero_shot_metric import THRESHOLDS
from mmdet_anyshot.visualization.figures import literal, new_figure, save_figure

_CURVES = {
    'precision_at_recall': ('recall', 'precision'),
    'recall_at_confidence': ('confidence', 'recall'),
}


def plot_curves(models: Mapping[str, dict], out: str | Path) -> None:
    """Each model's curves, as ``ZeroShotMetric`` writes them, for the three test sets."""
    figure = new_figure(11, 6.5)
    for row, (curve, (across, up)) in zip(figure.subplots(2, 3), _CURVES.items(), strict=True):
        for axes, kind in zip(row, TEST_SETS, strict=True):
            for name, curves in models.items():
                values = curves[kind][curve] if kind in curves else np.full_like(THRESHOLDS, np.nan)
                axes.plot(THRESHOLDS, values, label=literal(name))
            axes.set(
                title=f'Test-{kind.title()}', xlabel=across, ylabel=up, xlim=(0, 1), ylim=(0, 1.02)
            )
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc='outside lower center', ncols=2)
    save_figure(figure, out)


def plot_tsne(
    semantics: np.ndarray, labels: np.ndarray, split: ClassSplit, out: str | Path
) -> None:
    """Predicted semantics of true objects: dots for seen classes, and crosses for unseen ones."""
    from sklearn.manifold import TSNE  # slow to import

    if len(semantics) < 3 or semantics.shape[1] < 2:
        raise AnyShotError('A t-SNE needs a head with a side task, and at least three objects.')
    perplexity = min(30, len(semantics) - 1)
    points = TSNE(perplexity=perplexity, metric='cosine', random_state=0).fit_transform(semantics)
    figure = new_figure(9, 7)
    axes = figure.subplots()
    for label in np.unique(labels):
        own, name = points[labels == label], split.classes[label]
        marker = 'x' if name in split.novel else '.'
        axes.scatter(
            own[:, 0], own[:, 1], s=16, marker=marker, color=colormaps['tab20'](label % 20)
        )
        axes.annotate(literal(name), tuple(np.median(own, axis=0)), ha='center', weight='bold')
    axes.set(title='Predicted semantics (dots: seen, crosses: unseen)', xticks=[], yticks=[])
    save_figure(figure, out)


def plot_energy(
    series: Mapping[str, Sequence[tuple[str, float, Estimate]]], out: str | Path
) -> None:
    """Unseen AP against energy score. Each point is a split's name, its energy and its AP."""
    figure = new_figure(7, 4.5)
    axes = figure.subplots()
    for title, points in series.items():
        _, energies, scores = zip(*points, strict=True)
        means, margins = [score.mean for score in scores], [score.margin or 0 for score in scores]
        axes.errorbar(energies, means, margins, fmt='o', capsize=3, label=literal(title))
        for name, energy, score in points:
            axes.annotate(
                literal(name), (energy, score.mean), xytext=(5, 5), textcoords='offset points'
            )
    axes.set(xlabel='energy score of the split', ylabel='AP on Test-Unseen')
    axes.margins(0.12)
    axes.legend()
    save_figure(figure, out)
