"""The data preprocessor of frozen backbones."""

from mmdet.models.utils.misc import samplelist_boxtype2tensor
from mmdet.registry import MODELS
from mmengine.model import BaseDataPreprocessor


@MODELS.register_module()
class PhotoListPreprocessor(BaseDataPreprocessor):
    """Passes photos on as a list of RGB uint8 tensors, unpadded and on the CPU.

    A photo's features then do not depend on its batch, and its pixels can key the cache. Tokens
    pass as they are.
    """

    def forward(self, data: dict, training: bool = False) -> dict:
        # Pipelines load BGR.
        photos = [one if one.is_floating_point() else one.flip(0) for one in data['inputs']]
        samples = data['data_samples']
        if self.device.type != 'cpu':  # casting copies every field, even to where it is
            samples = self.cast_data(samples)
        padded = tuple(max(photo.shape[axis] for photo in photos) for axis in (1, 2))
        for sample, photo in zip(samples, photos, strict=True):
            sample.set_metainfo({'batch_input_shape': padded, 'pad_shape': tuple(photo.shape[1:])})
        samplelist_boxtype2tensor(samples)
        return {'inputs': photos, 'data_samples': samples}
