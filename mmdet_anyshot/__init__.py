"""Any-shot detection for MMDetection. Importing the package registers every component."""

import sys
from contextlib import nullcontext

from mmdet_anyshot import compat
from mmdet_anyshot.collector import collector_paused
from mmdet_anyshot.compat.imports import needless_imports_skipped

# Any other program may go on to build a stock model that needs them, such as GLIP.
_is_command = 'anyshot_command' in sys.modules

with collector_paused(), needless_imports_skipped() if _is_command else nullcontext():
    compat.prepare_stack()
    from mmdet_anyshot import classes, datasets, engine, evaluation, features, models, visualization

__all__ = ['classes', 'datasets', 'engine', 'evaluation', 'features', 'models', 'visualization']
