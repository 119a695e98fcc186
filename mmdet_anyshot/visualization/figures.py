"""What all charts share."""

from pathlib import Path

from matplotlib.figure import Figure

from mmdet_anyshot.files import atomic_path

# Blue and orange stay apart under the common kinds of colour blindness.
BASE_COLOUR, NOVEL_COLOUR = (0, 114, 178), (230, 159, 0)


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout='constrained')


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace('$', r'\$')


def save_figure(figure: Figure, path: str | Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=130, format=Path(path).suffix[1:] or 'png')
