"""The class-map recipe: tags teach where a class is, and base classes teach how to box it.

Shapes: T = H x W tokens of one photo, L backbone layers of D channels, C classes, K of them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import box_area, clip_boxes_to_image, nms

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.class_map.box_head import MapBoxHeads
from mmdet_anyshot.models.class_map.map_losses import photo_logits
from mmdet_anyshot.models.class_map.targets import Teacher, Training
from mmdet_anyshot.models.class_map.token_boxes import box_scores, settle_boxes
from mmdet_anyshot.models.class_map.token_statistics import TokenStatistics
from mmdet_anyshot.models.ops.box_pooling import box_means
from mmdet_anyshot.models.ops.checked_detector import CheckedDetector
from mmdet_anyshot.models.ops.class_table import StoredSplit
from mmdet_anyshot.models.ops.photo_frame import in_own_size
from mmdet_anyshot.models.ops.token_grouping import grouped_boxes

STAGES = ('base', 'finetune', 'masks')
_PROPOSED_DETECTIONS = 30
_PRESENCE_POWER = 0.25
_MAP_MARGIN = 1.0  # logits; mining needs none, as it knows that the class is there


@MODELS.register_module()
class ClassMapDetector(CheckedDetector):
    """Wires a frozen backbone, a ``ClassMapHead``, ``MapBoxHeads`` and perhaps a ``MapMaskHead``.

    Detections carry ``borrowed``, (detections, base classes): UniT's visual similarity (Eq. 7).
    If a sample to predict on has ``wanted``, (C,) of bool, exactly those classes are looked for.

    Args:
        stage: ``'base'`` trains everything. ``'finetune'`` trains the ``learning`` classes and
            leaves all others exactly as they were. ``'masks'`` trains the mask head alone.
        learning: The labels to fine-tune; by default the novel ones.
        boxed: The labels that have boxes in this stage. Only the others are mined, and only these
            get a fine-tuned box head. By default the base classes, or in fine-tuning ``learning``.
        partly_boxed: The labels of which a photo may show more than is boxed; by default the novel.
    """

    def __init__(
        self,
        *,
        split: SplitSpec,
        backbone: dict,
        map_head: dict,
        box_head: dict,
        test_cfg: dict,
        mask_head: dict | None = None,
        stage: str = 'base',
        learning: Sequence[int] | None = None,
        boxed: Sequence[int] | None = None,
        partly_boxed: Sequence[int] | None = None,
        train_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor)
        if stage not in STAGES:
            raise AnyShotError(f'stage is {stage!r}; use one of {STAGES}.')
        self.classes, self.stage = StoredSplit(ClassSplit.of(split)), stage
        self.train_cfg, self.test_cfg = Training(**train_cfg or {}), ConfigDict(test_cfg)
        count, novel = len(self.split.classes), self.split.novel_labels
        self.learning = range(count) if stage == 'base' else novel if learning is None else learning
        usual = self.learning if stage == 'finetune' else self.split.base_labels
        self.boxed = sorted(usual if boxed is None else boxed)
        self.partly_boxed = set(novel if partly_boxed is None else partly_boxed)
        self.backbone = MODELS.build(backbone)
        self.stride, layers = self.backbone.patch_size, len(self.backbone.layers)
        sizes = dict(in_channels=self.backbone.channels)
        self.statistics = TokenStatistics(layers, self.backbone.channels)
        self.map_head = MODELS.build(
            dict(map_head, num_classes=count, learning=self.learning, **sizes)
        )
        self.box_heads = MapBoxHeads(
            MODELS.build(dict(box_head, num_layers=layers, **sizes)), count
        )
        classes = dict(num_classes=count, base_labels=self.split.base_labels)
        self.mask_head = MODELS.build({**mask_head, **classes}) if mask_head else None
        self.map_head.requires_grad_(stage != 'masks')
        self.box_heads.shared.requires_grad_(stage == 'base')
        self.box_heads.tuned.requires_grad_(stage == 'finetune')
        if self.mask_head and stage == 'finetune':
            self.mask_head.requires_grad_(False)

    @property
    def split(self) -> ClassSplit:
        return self.classes.split

    def prepare_training(self, photos: Iterable[Tensor]) -> None:
        """What ``PrepareTrainingHook`` calls once any checkpoint is loaded."""
        if not self.statistics.measured:
            grids = (self.backbone.token_grid(photo) for photo in photos)
            self.statistics.measure(torch.cat([grid.flatten(0, 1)[::3] for grid in grids]))
        if self.stage == 'finetune':
            self.box_heads.start_tuning(self.boxed)

    def state_with_more_classes(self, split: ClassSplit) -> dict[str, Tensor]:
        """The weights for a model of ``split``, which starts with this model's classes."""
        self.map_head.allow_current_spread(self.statistics)
        state, added = self.state_dict(), len(split.classes) - len(self.split.classes)
        for key, rows in state.items():
            if key.startswith(('map_head.', 'box_heads.head_of', 'mask_head.head.kshot_logits.')):
                state[key] = torch.cat([rows, rows.new_zeros(added, *rows.shape[1:])])
        return state | StoredSplit(split).state_dict(prefix='classes.')

    def extract_feat(self, batch_inputs: Sequence[Tensor]) -> list[Tensor]:
        """Each photo's (H, W, L, D) tokens."""
        return [self.backbone.token_grid(photo) for photo in batch_inputs]

    def _look(self, grid: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised tokens, and maps (C, T)."""
        tokens = self.statistics(grid)
        return tokens, self.map_head(tokens[:, :, -1].flatten(0, 1), self.statistics)

    def _forward(self, batch_inputs: Sequence[Tensor], batch_data_samples: Any = None) -> tuple:
        return tuple(self._look(grid)[1] for grid in self.extract_feat(batch_inputs))

    def loss(self, batch_inputs: Any, batch_data_samples: Sequence[DetDataSample]) -> dict:
        if not self.statistics.measured:
            raise AnyShotError(
                "ClassMapDetector needs dict(type='PrepareTrainingHook') in custom_hooks."
            )
        if self.stage != 'finetune':
            remedy = "Train on BoxesAndTagsDataset, or set model.stage='finetune' for shots."
            self.refuse_novel_boxes(batch_data_samples, remedy)
        names = ['loss_tags', 'loss_map', 'loss_bbox', 'loss_quality']
        sums = dict.fromkeys(
            names + ['loss_mask'] * bool(self.mask_head), self.statistics.mean.new_zeros(())
        )
        for grid, sample in zip(self.extract_feat(batch_inputs), batch_data_samples, strict=True):
            tokens, maps = self._look(grid)
            terms = [] if self.stage == 'masks' else list(self._class_losses(tokens, maps, sample))
            truth = sample.gt_instances
            if self.mask_head and self.stage != 'finetune' and len(truth) and 'masks' in truth:
                grid_maps = maps.detach().unflatten(1, grid.shape[:2])
                terms.append(('loss_mask', self.mask_head.loss(grid[:, :, -1], grid_maps, truth)))
            for name, term in terms:
                sums[name] = sums[name] + term
        return {name: total / len(batch_inputs) for name, total in sums.items()}

    def _class_losses(
        self, tokens: Tensor, maps: Tensor, sample: DetDataSample
    ) -> Iterator[tuple[str, Tensor]]:
        if 'tags' not in sample:
            raise AnyShotError(
                'ClassMapDetector trains on BoxesAndTagsDataset or ShotsAndTagsDataset.'
            )
        tags = sample.tags.masked_fill(~self.map_head.learns, -1)
        if self.train_cfg.contrast:
            yield (
                'loss_tags',
                self.train_cfg.contrast * self.map_head.contrast_loss(tags, self.statistics),
            )
        teacher = Teacher(
            self.train_cfg, self.box_heads, self.boxed, self.partly_boxed, self.stride
        )
        yield from teacher.losses(tokens, maps, tags, sample)

    def detect(
        self, grid: Tensor, wanted: Tensor | None = None, least_score: float = 0
    ) -> tuple[Tensor, ...]:
        """One photo's boxes, scores and labels, best first, and its maps and photo logits.

        No box scores more than its class's presence, so ``least_score`` rules classes out early.
        """
        cfg, (tokens, maps) = self.test_cfg, self._look(grid)
        logits = photo_logits(maps)
        if wanted is None:
            reported = cfg.get('labels') or range(len(self.split.classes))
            reported = torch.tensor(list(reported), device=maps.device)
            top, places = logits[reported].topk(min(len(reported), cfg.max_classes))
            labels = reported[places[top >= top[0].clamp(max=cfg.least_logit)]]
            presence = logits.sigmoid() ** _PRESENCE_POWER
            labels = labels[presence[labels] >= least_score]
        else:
            labels = wanted.nonzero()[:, 0]
            presence = torch.ones_like(logits)
        if not len(labels):
            return maps.new_zeros(0, 4), maps.new_zeros(0), labels, maps, logits
        qualities, boxes = self.box_heads(tokens, maps[labels], labels)
        scores = box_scores(qualities, maps[labels] - _MAP_MARGIN)
        scores, best = scores.topk(maps.shape[1] // 4 + 1)
        boxes = boxes.gather(1, best[..., None].expand(-1, -1, 4)).flatten(0, 1)
        boxes = clip_boxes_to_image(boxes, grid.shape[:2])
        scores, labels = scores.flatten(), labels[:, None].expand_as(best).flatten()
        usable = box_area(boxes) > 0
        boxes, scores, labels = boxes[usable], scores[usable], labels[usable]
        kept, scores = settle_boxes(boxes, scores, labels, cfg.iou_threshold, cfg.demote_parts)
        scores, order = (scores * presence[labels[kept]]).sort(descending=True)
        scores, kept = scores[: cfg.max_per_img], kept[order][: cfg.max_per_img]
        return boxes[kept] * self.stride, scores, labels[kept], maps, logits

    def propose(self, grid: Tensor) -> InstanceData:
        """Class-agnostic boxes: the best detections, and groups of like tokens in each layer.

        Groups need no training, so they cover things unlike any class. Scores only rank the boxes.
        """
        sources = [self.detect(grid)[0][:_PROPOSED_DETECTIONS]]
        for layer in self.statistics(grid).unbind(dim=2):
            boxes, distinct = grouped_boxes(layer, least_tokens=2)
            sources.append(self.stride * boxes[nms(boxes, distinct, 0.7)])
        scores = torch.cat([1 / (1 + torch.arange(len(boxes)).to(boxes)) for boxes in sources])
        kept = nms(boxes := torch.cat(sources), scores, 0.6)
        return InstanceData(bboxes=boxes[kept], scores=scores[kept])

    def _borrowed(self, maps: Tensor, found: InstanceData) -> Tensor:
        base = self.classes.base_labels
        means = box_means(maps[base].permute(1, 2, 0), found.bboxes / self.stride)
        own = found.labels[:, None] == base
        return torch.where(own.any(dim=1, keepdim=True), own.float(), means.softmax(dim=1))

    def predict(
        self, batch_inputs: Any, batch_data_samples: Sequence[DetDataSample], rescale: bool = True
    ) -> list[DetDataSample]:
        """Each sample also gets ``tag_scores``, (C,): how likely each class is in the photo."""
        results = []
        for grid, sample in zip(self.extract_feat(batch_inputs), batch_data_samples, strict=True):
            least = self.test_cfg.score_thr
            boxes, scores, labels, maps, logits = self.detect(grid, sample.get('wanted'), least)
            found = InstanceData(bboxes=boxes, scores=scores, labels=labels)
            found = found[scores >= least]
            maps, sample.tag_scores = maps.unflatten(1, grid.shape[:2]), logits.sigmoid()
            found.borrowed = self._borrowed(maps, found)
            if self.mask_head and self.test_cfg.get('masks', True):
                found = self.mask_head.predict(
                    grid[:, :, -1], maps, found, sample.metainfo, rescale
                )
            elif rescale:
                found.bboxes = in_own_size(found.bboxes, sample.metainfo)
            results.append(found)
        return self.add_pred_to_datasample(batch_data_samples, results)
