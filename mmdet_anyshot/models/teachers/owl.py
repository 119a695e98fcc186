"""OWL-ViT and OWLv2. They have seen boxes of most everyday classes, the benchmarks' novel ones too.

Shapes: P patches of one image, C phrases.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS, TASK_UTILS
from mmengine.device import get_device
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_convert
from torchvision.transforms.functional import to_pil_image

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.backends import Int8Backend, choose_backend
from mmdet_anyshot.features.int8 import Int8Linear, calibration_picture
from mmdet_anyshot.hub import fetching

_TEMPLATES = ('{}', 'a photo of a {}', 'a photo of the {}', 'a photo of a small {}')
_FAMILY = ('owlvit', 'owlv2')


class _Quantised(Int8Linear):
    def __init__(self, layer: nn.Linear, backend: Int8Backend) -> None:
        weights = layer.weight.data, layer.bias.data
        super().__init__(*weights, dtype=backend.dtype, vnni=backend.vnni)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x[0])[None]


@MODELS.register_module()
class OwlTeacher:
    """Each patch of an image gives a box, and a logit for each phrase.

    Args:
        model_name: A Hugging Face name or a folder, with weights in safetensors.
        cache: The config of a ``FeatureCache``. What is stored serves any phrases.
    """

    def __init__(
        self, *, model_name: str = 'google/owlvit-base-patch32', cache: dict | None = None
    ) -> None:
        import transformers  # takes seconds

        transformers.logging.disable_progress_bar()
        self.store, device = cache and TASK_UTILS.build(cache), torch.device(get_device())
        with fetching(model_name) as (name, revision), torch.random.fork_rng(devices=[]):
            source = dict(revision=revision, trust_remote_code=False)
            config = transformers.AutoConfig.from_pretrained(name, **source)
            if config.model_type not in _FAMILY:
                raise AnyShotError(
                    f'The teacher {model_name!r} is a {config.model_type} model. Name an OWL-ViT '
                    "or OWLv2 model, such as 'google/owlv2-base-patch16-ensemble'."
                )
            self.processor = transformers.AutoProcessor.from_pretrained(name, **source)
            network = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(
                name, use_safetensors=True, **source
            )
        self.model_name = model_name
        self.network: Any = network.to(device).eval().requires_grad_(False)
        self.side = config.vision_config.image_size
        self._towers = getattr(network, config.model_type)
        self._backend = backend = choose_backend('auto', device)
        weights = network.layer_norm.weight  # any training would have moved these
        self._identity = weights.cpu().numpy().tobytes() + backend.name.encode()
        if isinstance(backend, Int8Backend):
            for parent in list(self._towers.vision_model.encoder.modules()):
                for name, layer in parent.named_children():
                    if isinstance(layer, nn.Linear):
                        setattr(parent, name, _Quantised(layer, backend))
            self._embed(to_pil_image(calibration_picture(self.side).byte()))

    @torch.no_grad()
    def queries(self, phrases: Sequence[str]) -> Tensor:
        """(C, D): each phrase's mean embedding over a few ways of asking for it."""
        prompts = [template.format(phrase) for phrase in phrases for template in _TEMPLATES]
        text = self.processor(text=prompts, truncation=True, return_tensors='pt')
        states = self._towers.text_model(**text.to(self.network.device)).pooler_output
        units = F.normalize(self._towers.text_projection(states), dim=1)
        return units.unflatten(0, (len(phrases), -1)).mean(dim=1)

    def _embed(self, square: Image.Image) -> Tensor:
        device, dtype = self.network.device, self._backend.dtype
        pixels = self.processor(images=square, return_tensors='pt').pixel_values.to(device)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return self.network.image_embedder(pixels)[0].half()

    def _patches(self, image: Image.Image) -> Tensor:
        square = image.resize((self.side, self.side), Image.Resampling.BICUBIC)
        key = hashlib.sha256(self._identity + square.tobytes()).hexdigest()
        if not self.store or (patches := self.store.get(key)) is None:
            patches = self._embed(square)
            if self.store:
                self.store.put(key, patches)
        return patches.to(self.network.device).float()

    @torch.no_grad()
    def __call__(self, image: Image.Image, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Corners (P, 4) as shares of the image, and logits (P, C)."""
        grid = self._patches(image)
        boxes = self.network.box_predictor(grid.flatten(1, 2), grid)[0]
        logits = self.network.class_predictor(grid.flatten(1, 2), queries[None])[0][0]
        return box_convert(boxes, 'cxcywh', 'xyxy').clamp(0, 1).cpu(), logits.cpu()
