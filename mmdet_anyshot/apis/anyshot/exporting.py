"""``anyshot export``."""

import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.outputs import checked_onnx_file
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path
from mmdet_anyshot.models.class_map.detector import ClassMapDetector
from mmdet_anyshot.models.ops.base_detector import Query


class _WholeDetector(nn.Module):
    def __init__(self, model: Any, labels: list[int]) -> None:
        super().__init__()
        self.encoder = replace(model.backbone.encoder, precision='float32')
        self.model, self.network, self.query = model, self.encoder.network, Query(labels)
        indices = torch.zeros(len(model.vocabulary), dtype=torch.long)
        indices[labels] = torch.arange(len(labels))
        self.register_buffer('indices', indices)

    def forward(self, photo: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        grid = self.encoder.compute(photo.permute(2, 0, 1)).float()
        boxes, scores, labels, _ = self.model.detect(grid, self.query)
        return boxes, scores, self.get_buffer('indices')[labels]


def export(model: str | Path, *, out: str | Path, overwrite: bool = False) -> Path:
    """One ONNX file from pixels to boxes, with the class names and the input size as metadata."""
    path, detector = checked_onnx_file(out, overwrite=overwrite), Detector(model, device='cpu')
    if not isinstance(detector.model, ClassMapDetector):
        raise AnyShotError(f'{model} is not a model of the class-map recipe, which alone exports.')
    patch = detector.model.stride
    example = torch.zeros(16 * patch, 20 * patch, 3, dtype=torch.uint8)
    with warnings.catch_warnings(action='ignore'):  # torchvision's, about its own internals
        program: Any = torch.onnx.export(
            _WholeDetector(detector.model, detector.labels).eval().requires_grad_(False),
            (example,),
            input_names=['photo'],
            output_names=['boxes', 'scores', 'labels'],
            dynamic_shapes=[{0: 'height', 1: 'width'}],
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    for output in program.model.graph.outputs:
        output.shape = type(output.shape)(['found', *output.shape[1:]])
    # The graph has no tiles, so it must see the whole photo as closely as they would.
    share = (detector.description.tiling or {}).get('share', 1)
    tokens = round(detector.description.tokens / share**2)
    facts = dict(classes=detector.classes, tokens=tokens, patch_size=patch)
    program.model.metadata_props.update({key: json.dumps(fact) for key, fact in facts.items()})
    with atomic_path(path) as scratch:
        scratch.write_bytes(program.model_proto.SerializeToString())
    return path
