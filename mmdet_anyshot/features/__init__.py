"""From a photo to tokens: a view of it, an encoder and a store."""

from mmdet_anyshot.features.store import FeatureCache

__all__ = ['FeatureCache']
