"""SAM 2, which outlines what a box holds. It has seen masks of all kinds of thing."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.device import get_device
from PIL import Image
from torch import Tensor

from mmdet_anyshot.compat.device import has_fast_bf16
from mmdet_anyshot.hub import fetching


class SamTeacher:
    def __init__(self, model_name: str = 'facebook/sam2.1-hiera-tiny') -> None:
        import transformers  # takes seconds

        with fetching(model_name) as (name, revision):
            self.processor = transformers.Sam2Processor.from_pretrained(name, revision=revision)
            network: Any = transformers.Sam2Model.from_pretrained(
                name, revision=revision, use_safetensors=True
            )
        self.network = network.to(get_device()).eval()

    @torch.no_grad()
    def __call__(self, image: Image.Image, boxes: Sequence[Sequence[float]]) -> Tensor:
        """A mask (height, width) for each box."""
        device = self.network.device
        inputs = self.processor(image, input_boxes=[boxes], return_tensors='pt', device=device)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device)):
            logits = self.network(**inputs.to(device), multimask_output=False).pred_masks
        (masks,) = self.processor.post_process_masks(logits.float(), inputs['original_sizes'])
        return masks[:, 0].cpu()
