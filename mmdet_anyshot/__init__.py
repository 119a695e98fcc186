"""Any-shot detection for MMDetection. Importing the package registers every component."""

from mmdet_anyshot import compat
from mmdet_anyshot.collector import collector_paused

with collector_paused():
    compat.prepare_stack()
    from mmdet_anyshot import classes, datasets, engine, evaluation, features, models, visualization

__all__ = ['classes', 'datasets', 'engine', 'evaluation', 'features', 'models', 'visualization']
