"""The peer of ``anyshot fit``: stock DETR-R50, fine-tuned from COCO on the same boxes."""

import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from PIL import ImageOps
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection, DetrImageProcessor

from mmdet_anyshot.collection.detections import Detection, PhotoDetections
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.compat.device import has_fast_bf16
from mmdet_anyshot.hub import fetching

_SIZE = dict(shortest_edge=512, longest_edge=853)  # 800 would leave it under half of the steps
_BATCH, _RATE, _BACKBONE_RATE, _DROP_AT = 2, 1e-4, 1e-5, 0.8


class Detr:
    """The rates, the clipping and the flips are those of its paper."""

    def __init__(self, classes: list[str]) -> None:
        torch.manual_seed(0)
        self.classes, self.device = classes, torch.device(get_device())
        with fetching('facebook/detr-resnet-50') as (name, revision):
            self.processor = DetrImageProcessor.from_pretrained(name, revision=revision, size=_SIZE)
            network: Any = DetrForObjectDetection.from_pretrained(
                name, revision=revision, num_labels=len(classes), ignore_mismatched_sizes=True
            )
        self.network = network.to(self.device)

    def _outputs(self, images: list, targets: list[dict] | None = None) -> Any:
        inputs = self.processor(images=images, return_tensors='pt').to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_fast_bf16(self.device)):
            return self.network(**inputs, labels=targets)

    def _example(self, folder: Path, labels: Labels, name: str, mirrored: bool) -> tuple:
        image, size = read_photo(folder / name, _SIZE['longest_edge'] ** 2)
        corners = torch.tensor([box.corners for box in labels.boxes[name]]).reshape(-1, 4)
        boxes = box_convert(corners / torch.tensor(size * 2), 'xyxy', 'cxcywh')
        if mirrored:
            image, boxes[:, 0] = ImageOps.mirror(image), 1 - boxes[:, 0]
        classes = torch.tensor([box.label for box in labels.boxes[name]], dtype=torch.long)
        return image, dict(boxes=boxes.to(self.device), class_labels=classes.to(self.device))

    def fit(self, folder: Path, labels: Labels, seconds: float) -> int:
        """Returns the number of steps."""
        groups = [
            dict(params=[w for n, w in self.network.named_parameters() if ('backbone' in n) == own])
            for own in (False, True)
        ]
        optimizer, rng = torch.optim.AdamW(groups, weight_decay=1e-4, fused=True), random.Random(0)
        self.network.train()
        start, steps = time.perf_counter(), 0
        while (spent := (time.perf_counter() - start) / seconds) < 1:
            for group, rate in zip(optimizer.param_groups, (_RATE, _BACKBONE_RATE), strict=True):
                group['lr'] = rate if spent < _DROP_AT else rate / 10
            names = rng.choices(list(labels.boxes), k=_BATCH)
            batch = (self._example(folder, labels, name, rng.random() < 0.5) for name in names)
            self._outputs(*map(list, zip(*batch, strict=True))).loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.1)
            optimizer.step()
            optimizer.zero_grad()
            steps += 1
        return steps

    @torch.no_grad()
    def detect(self, folder: Path, names: list[str]) -> Iterator[PhotoDetections]:
        self.network.eval()
        for name in names:
            image, size = read_photo(folder / name, _SIZE['longest_edge'] ** 2)
            outputs = self._outputs([image])
            outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
            (found,) = self.processor.post_process_object_detection(outputs, 0, [size[::-1]])
            rows = zip(*(found[key].tolist() for key in ('labels', 'scores', 'boxes')), strict=True)
            found = [Detection(self.classes[label], score, box) for label, score, box in rows]
            yield PhotoDetections(name, *size, found)
