"""``anyshot export``."""

import json
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmdet_anyshot.apis.anyshot.detector import Detector
from mmdet_anyshot.apis.anyshot.outputs import checked_output
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path


class _WholeDetector(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.network = model, model.backbone.network()
        reported = model.test_cfg.labels
        self.places = torch.zeros(len(model.split.classes), dtype=torch.long)
        self.places[reported] = torch.arange(len(reported))

    def forward(self, photo: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        grid = torch.stack(self.model.backbone.compute(photo.permute(2, 0, 1)), dim=2).float()
        boxes, scores, labels, *_ = self.model.detect(grid)
        return boxes, scores, self.places[labels]


def export(model: str | Path, *, out: str | Path, overwrite: bool = False) -> Path:
    """One ONNX file from pixels to boxes, with the class names and the input size as metadata."""
    import onnx  # slow to import, and no other command needs it

    path, detector = checked_output(out, folder=False, overwrite=overwrite), Detector(model)
    if not detector.has_class_maps:
        raise AnyShotError(f'{model} is not a model of the class-map recipe, which alone exports.')
    detector.model.cpu().backbone.precision = 'float32'
    patch = detector.model.stride
    noise = torch.Generator().manual_seed(0)
    example = torch.randint(256, (16 * patch, 20 * patch, 3), dtype=torch.uint8, generator=noise)
    with atomic_path(path) as scratch, warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter('ignore')  # the tracer's, about sizes that never vary
        torch.onnx.export(
            _WholeDetector(detector.model).eval(),
            (example,),
            str(scratch),
            input_names=['photo'],
            output_names=['boxes', 'scores', 'labels'],
            dynamic_axes={
                'photo': {0: 'height', 1: 'width'},
                **{n: {0: 'found'} for n in ('boxes', 'scores', 'labels')},
            },
            opset_version=17,
            **({'dynamo': False} if torch.__version__ >= '2.5' else {}),  # type: ignore[arg-type]
        )
        graph = onnx.load(scratch, format='protobuf')
        facts = dict(classes=detector.classes, tokens=detector.pixels // patch**2, patch_size=patch)
        onnx.helper.set_model_props(graph, {key: json.dumps(fact) for key, fact in facts.items()})
        onnx.save(graph, scratch, format='protobuf')
    return path
