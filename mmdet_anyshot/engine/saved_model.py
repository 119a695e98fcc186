"""Models as data: ``model.json`` describes one, and its weights lie beside it.

Nothing here is executed. A description can name only plain network components.
"""

import copy
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from mmdet.registry import MODELS, TASK_UTILS
from mmengine.config import Config
from torch import Tensor

from mmdet_anyshot.compat.checkpoints import last_checkpoint
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.tiling import Tiling
from mmdet_anyshot.features.views import Size, View
from mmdet_anyshot.files import atomic_path, write_json
from mmdet_anyshot.hub import pinned

FORMAT_VERSION = 3
DESCRIPTION, WEIGHTS = 'model.json', 'model.safetensors'
SHIPPED_BASE = Path(__file__).parents[1] / 'base_model'

_DETECTORS = ('ClassMapDetector', 'UniT', 'ZeroShotDetector')
_TRANSFORMS = (
    'ResizeToTokens',
    'Resize',
    'FixShapeResize',
    'FixScaleResize',
    'Pad',
    'PackDetInputs',
)
_PLAIN_MODULES = (
    'mmdet_anyshot.',
    'torch.nn.',
    'mmcv.cnn.bricks.',
    *(
        f'mmdet.models.{part}.'
        for part in (
            *('backbones', 'necks', 'dense_heads', 'roi_heads', 'losses', 'data_preprocessors'),
            *(f'task_modules.{t}' for t in ('assigners', 'samplers', 'coders', 'prior_generators')),
        )
    ),
)
# These point at other files or packages, and matter only before the weights exist.
_DROPPED = ('cache', '_scope_', 'init_cfg')
_TRAINING_ONLY = ('train_cfg', 'learning', 'boxed', 'partly_boxed', 'outlined')
_NO_LIMIT = 10**9
_USUAL_TOKENS, _PIXELS_WITHOUT_TOKENS = 768, 1333 * 800


def _as_data(node: Any) -> Any:
    if isinstance(node, Mapping):
        return {key: _as_data(value) for key, value in node.items() if key not in _DROPPED}
    if isinstance(node, list | tuple | range):
        items = [_as_data(item) for item in node]
        return (
            {'tuple': items} if isinstance(node, tuple) else items
        )  # MMDetection tells them apart
    return node if node is None or isinstance(node, str | int | float) else repr(node)


def _is_plain_component(name: object) -> bool:
    """MMEngine would import a dotted name, and a few stock classes evaluate their arguments."""
    if not isinstance(name, str) or not name.isidentifier():
        return False
    found = [part for registry in (MODELS, TASK_UTILS) if (part := registry.get(name))]
    plain = found and all(part.__module__.startswith(_PLAIN_MODULES) for part in found)
    return bool(plain) or name in (*_TRANSFORMS, 'nms', 'soft_nms', 'RoIAlign')


def _from_data(node: dict) -> Any:
    if 'type' in node and not _is_plain_component(node['type']):
        raise ValueError(f'it needs {node["type"]!r}; run that with its config and tools/test.py')
    if list(node) == ['tuple']:
        return tuple(node['tuple'])
    return {key: value for key, value in node.items() if key not in _DROPPED}


def _upgraded(content: dict) -> dict:
    """Format 1 has another name for one setting. What later ones added is optional."""
    if 'least_logit' in (settings := content['model']['test_cfg']):
        settings['min_logit'] = settings.pop('least_logit')
    return content | dict(format_version=FORMAT_VERSION)


def _is_frozen(model: dict) -> bool:
    return model.get('backbone', {}).get('type') == 'FrozenDINOv2'


@dataclass
class Description:
    """``reported`` lists the classes to detect, if not all; ``tiling`` is a ``Tiling``'s fields."""

    model: dict
    pipeline: list[dict]
    reported: list[str] | None = None
    tiling: dict | None = None
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, cfg: Config) -> Description:
        loader = cfg.get('test_dataloader') or cfg.get('val_dataloader') or {}
        steps = loader.get('dataset', {}).get('pipeline') or cfg.get('test_pipeline', [])
        unwanted = ('LoadImageFromFile', 'LoadAnnotations')
        model = cfg.model.to_dict()
        if _is_frozen(model) and (name := model['backbone'].get('model_name')):
            model['backbone']['model_name'] = pinned(name)
        steps = [step for step in steps if step['type'] not in unwanted]
        return cls(model, steps, tiling=cfg.get('tiling'))

    def __post_init__(self) -> None:
        self.model = {key: part for key, part in self.model.items() if key not in _TRAINING_ONLY}

    @property
    def tokens(self) -> int:
        """How many tokens a ViT makes of a photo."""
        return next((step['tokens'] for step in self.pipeline if 'tokens' in step), _USUAL_TOKENS)

    @property
    def pixels(self) -> int:
        """How finely a photo must be decoded."""
        sizes = (s['tokens'] * s.get('patch_size', 14) ** 2 for s in self.pipeline if 'tokens' in s)
        pixels = next(sizes, _PIXELS_WITHOUT_TOKENS)
        if not self.tiling:
            return pixels
        return _NO_LIMIT if self.tiling['pixels'] else round(pixels / self.tiling['share'] ** 2)

    def views(self, size: Size) -> list[View]:
        """The whole of a photo, and then any tiles."""
        return [View.whole(size), *(Tiling(**self.tiling).tiles(size) if self.tiling else ())]

    def for_prediction(self) -> dict:
        """The model's config, less the caps of benchmarks: a shelf holds hundreds of things."""
        model = copy.deepcopy(self.model)
        limits = model['test_cfg'].get('rcnn') or model['test_cfg']
        limits |= dict.fromkeys(limits.keys() & {'max_per_img', 'max_classes'}, _NO_LIMIT)
        if _is_frozen(model):  # what `fit` has seen is reused, but detecting never fills the disk
            model['backbone']['cache'] = dict(type='FeatureCache', read_only=True)
        return model

    def write(self, folder: str | Path) -> None:
        write_json(Path(folder, DESCRIPTION), _as_data(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> Description:
        path = folder / DESCRIPTION
        try:
            content = json.loads(path.read_bytes(), object_hook=_from_data)
            if content['format_version'] > FORMAT_VERSION:
                raise ValueError('a later release saved it; upgrade mmdet_anyshot')
            read = cls(**_upgraded(content))
            if read.model['type'] not in _DETECTORS:
                raise ValueError(f'{read.model["type"]} is no detector of mmdet_anyshot')
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise AnyShotError(f'{path} cannot be loaded: {error}.') from error
        return read


def locate(model: str | Path) -> tuple[Path, Path]:
    """The folder and the weights of ``'base'``, a saved model, a work directory or a checkpoint."""
    place = SHIPPED_BASE if model == 'base' else Path(model).expanduser()
    folder = place.parent if place.is_file() else place
    if not (folder / DESCRIPTION).is_file():
        raise AnyShotError(
            f'{model} is no model: there is no {folder / DESCRIPTION}. Give "base", the --out of '
            '`anyshot fit`, or a work directory (tools/train.py --resume adds the file to one).'
        )
    if place.suffix == '.pth':
        return folder, place
    if weights := folder / WEIGHTS if (folder / WEIGHTS).is_file() else last_checkpoint(folder):
        return folder, weights
    raise AnyShotError(f'{folder} has no {WEIGHTS} and no checkpoint. Copy it again, or train it.')


def write_weights(path: Path, state: Mapping[str, Tensor]) -> None:
    tensors = {key: value.cpu().contiguous() for key, value in state.items()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors))


def write_model(folder: Path, description: Description, state: Mapping[str, Tensor]) -> None:
    write_weights(folder / WEIGHTS, state)
    description.write(folder)


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Yield a new folder that takes the place of ``folder`` whole. Other files in it carry over."""
    new, old = (
        folder.with_name(f'.{folder.name}.{uuid.uuid4().hex[:8]}.{n}') for n in ('new', 'old')
    )
    try:
        if folder.exists():
            shutil.copytree(folder, new, symlinks=True)
        new.mkdir(parents=True, exist_ok=True)
        yield new
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        for scratch in (new, old):
            shutil.rmtree(scratch, ignore_errors=True)
