"""Any-shot detection for MMDetection. Importing the package registers every component."""

from mmdet_anyshot import compat

compat.prepare_stack()

from mmdet_anyshot import classes, datasets, engine, evaluation, models, visualization  # noqa: E402

__all__ = ['classes', 'datasets', 'engine', 'evaluation', 'models', 'visualization']
