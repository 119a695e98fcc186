"""The ``anyshot`` command as functions: from a folder of tagged photos to a detector."""

from mmdet_anyshot.apis.anyshot.detecting import Detected, detect
from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.exporting import export
from mmdet_anyshot.apis.anyshot.fitting import Fitted, fit
from mmdet_anyshot.apis.anyshot.result import Result
from mmdet_anyshot.apis.anyshot.scoring import Scores, evaluate

__all__ = [
    'Detected',
    'Detector',
    'Fitted',
    'Result',
    'Scores',
    'detect',
    'evaluate',
    'export',
    'fit',
]
