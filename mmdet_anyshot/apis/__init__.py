"""What programs call."""

from mmdet_anyshot.apis.config import load_config
from mmdet_anyshot.apis.training import Trained, evaluate, train

__all__ = ['Trained', 'evaluate', 'load_config', 'train']
