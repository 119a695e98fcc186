"""The class-map recipe: tags teach where a class is, and base classes teach how to box it.

Shapes: T = H x W tokens of one photo, L backbone layers of D channels, C classes, K of them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.class_map import settings
from mmdet_anyshot.models.class_map.calibration import calibrated
from mmdet_anyshot.models.class_map.criterion import Criterion
from mmdet_anyshot.models.class_map.map_losses import photo_logits
from mmdet_anyshot.models.class_map.proposals import merged_proposals
from mmdet_anyshot.models.class_map.token_boxes import box_scores, refine_scores
from mmdet_anyshot.models.class_map.token_statistics import TokenStatistics
from mmdet_anyshot.models.class_map.tuned_heads import TunedHeads
from mmdet_anyshot.models.ops.base_detector import AnyShotDetector, Query
from mmdet_anyshot.models.ops.box_pooling import box_means
from mmdet_anyshot.models.ops.class_table import StoredSplit
from mmdet_anyshot.models.ops.photo_frame import in_own_size

STAGES = ('base', 'finetune', 'masks', 'crops', 'finetune_crops', 'classifier')
_ROW_FOR_EACH_CLASS = ('map_head.', 'mask_head.head.kshot_logits.', 'head_of', 'outlined')
_CLASSES_AT_ONCE = 16  # bounds the memory of a photo with hundreds


@MODELS.register_module()
class ClassMapDetector(AnyShotDetector):
    """Wires a frozen backbone, a ``ClassMapHead`` and a ``MapBoxHead``.

    Masks come from a ``MapMaskHead`` or a ``CropStage``. The latter also tightens the boxes.
    Each of the ``classifiers`` is a ``CropClassifier`` for some classes that look alike.

    Detections carry ``borrowed``, (detections, base classes): UniT's visual similarity (Eq. 7).

    Args:
        stage: ``'base'`` trains everything. ``'finetune'`` trains the ``learning`` classes and
            leaves all others exactly as they were. ``'masks'`` trains the mask head alone.
            ``'crops'`` trains the second stage alone, on any stock dataset, whatever its classes;
            ``'finetune_crops'`` trains a copy of it for the ``boxed`` classes.
            ``'classifier'`` trains the last of the ``classifiers`` alone.
        learning: The labels to fine-tune; by default the novel ones.
        boxed: The labels that have boxes in this stage. Only the others are mined, and only these
            get a fine-tuned box head. By default the base classes, or in fine-tuning ``learning``.
        partly_boxed: The labels of which a photo may show more than is boxed; by default the novel.
        outlined: The labels that have outlines in ``'finetune_crops'``.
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
        second_stage: dict | None = None,
        classifiers: Sequence[dict] = (),
        stage: str = 'base',
        learning: Sequence[int] | None = None,
        boxed: Sequence[int] | None = None,
        partly_boxed: Sequence[int] | None = None,
        outlined: Sequence[int] = (),
        train_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor)
        if stage not in STAGES:
            raise AnyShotError(f'stage is {stage!r}; use one of {STAGES}.')
        if stage.endswith('crops') and not second_stage:
            raise AnyShotError(f'The stage {stage!r} needs a second_stage in the model.')
        if stage == 'classifier' and not classifiers:
            raise AnyShotError("The stage 'classifier' needs one in the model's classifiers.")
        self.classes, self.stage = StoredSplit(ClassSplit.of(split)), stage
        self.train_cfg, self.test_cfg = (
            settings.TrainSettings(**train_cfg or {}),
            ConfigDict(test_cfg),
        )
        count, novel = len(self.split.classes), self.split.novel_labels
        self.learning = range(count) if stage == 'base' else novel if learning is None else learning
        usual = self.learning if stage == 'finetune' else self.split.base_labels
        self.boxed = sorted(usual if boxed is None else boxed)
        self.partly_boxed = set(novel if partly_boxed is None else partly_boxed)
        self.backbone = MODELS.build(backbone)
        self.stride, layers = self.backbone.patch_size, len(self.backbone.encoder.layers)
        sizes = dict(in_channels=self.backbone.channels)
        self.statistics = TokenStatistics(layers, self.backbone.channels)
        self.map_head = MODELS.build(
            dict(map_head, num_classes=count, learning=self.learning, **sizes)
        )
        self.box_heads = TunedHeads(MODELS.build(dict(box_head, num_layers=layers, **sizes)), count)
        classes = dict(num_classes=count, base_labels=self.split.base_labels)
        self.mask_head: Any = MODELS.build({**mask_head, **classes}) if mask_head else None
        self.second_stage: Any = second_stage and MODELS.build(
            dict(second_stage, num_classes=count, num_layers=layers, **sizes)
        )
        self.classifiers: Any = nn.ModuleList(
            MODELS.build(dict(one, in_channels=layers * self.backbone.channels))
            for one in classifiers
        )
        self.outlined = list(outlined)
        for part, stages in self._parts():
            if stage not in stages:
                part.requires_grad_(False)

    def _parts(self) -> Iterator[tuple[nn.Module, tuple[str, ...]]]:
        """Each with the stages that train it."""
        yield self.map_head, ('base', 'finetune')
        yield self.box_heads.shared, ('base',)
        yield self.box_heads.tuned, ('finetune',)
        if self.mask_head:
            yield self.mask_head, ('base', 'masks')
        if self.second_stage:
            yield self.second_stage.heads.shared, ('crops',)
            yield self.second_stage.heads.tuned, ('finetune_crops',)
        for one in self.classifiers:
            yield one, ('classifier',) * (one is self.classifiers[-1])

    @property
    def split(self) -> ClassSplit:
        return self.classes.split

    @property
    def with_mask(self) -> bool:
        return bool(self.mask_head or self.second_stage)

    @property
    def thresholds(self) -> list[float]:
        """For each label, the raw score that is reported as a half."""
        usual = self.test_cfg.get('usual_threshold', 0.5)
        own = self.test_cfg.get('thresholds', {})
        return [own.get(str(label), usual) for label in range(len(self.vocabulary))]

    def prepare_training(self, photos: Iterable[Tensor]) -> None:
        """What ``PrepareTrainingHook`` calls once any checkpoint is loaded."""
        if not self.statistics.measured:
            grids = (self.backbone.token_grid(photo) for photo in photos)
            self.statistics.measure(torch.cat([grid.flatten(0, 1)[::3] for grid in grids]))
        if self.stage == 'finetune':
            self.box_heads.start_tuning(self.boxed)
        if self.stage == 'finetune_crops':
            self.second_stage.start_tuning(self.boxed, self.outlined)

    def state_with_more_classes(self, split: ClassSplit) -> dict[str, Tensor]:
        """The weights for a model of ``split``, which starts with this model's classes."""
        self.map_head.allow_current_spread(self.statistics)
        for heads in [part for part in self.modules() if isinstance(part, TunedHeads)]:
            heads.finish_tuning()
        state, added = self.state_dict(), len(split.classes) - len(self.split.classes)
        for key, rows in state.items():
            if key.startswith(_ROW_FOR_EACH_CLASS) or key.endswith(_ROW_FOR_EACH_CLASS):
                state[key] = torch.cat([rows, rows.new_zeros(added, *rows.shape[1:])])
        return state | StoredSplit(split).state_dict(prefix='classes.')

    def extract_feat(self, batch_inputs: Sequence[Tensor]) -> list[Tensor]:
        """Each photo's (H, W, L, D) tokens."""
        return [self.backbone.token_grid(photo) for photo in batch_inputs]

    def _pixels(self, photo: Tensor, sample: DetDataSample) -> Tensor:
        """Where the input is tokens, the pixels come with the sample."""
        return sample.get('pixels', photo).to(self.statistics.mean.device)

    def _tokens_and_maps(self, grid: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised tokens, and maps (C, T)."""
        tokens = self.statistics(grid)
        return tokens, self.map_head(tokens[:, :, -1].flatten(0, 1), self.statistics)

    def _forward(self, batch_inputs: Sequence[Tensor], batch_data_samples: Any = None) -> tuple:
        return tuple(self._tokens_and_maps(grid)[1] for grid in self.extract_feat(batch_inputs))

    def check_data(self, samples: Sequence[DetDataSample], mode: str) -> None:
        if (self.stage, mode) != ('crops', 'loss'):
            super().check_data(samples, mode)

    def loss(self, batch_inputs: Any, batch_data_samples: Sequence[DetDataSample]) -> dict:
        if self.stage in ('crops', 'finetune_crops', 'classifier'):
            photos = list(map(self._pixels, batch_inputs, batch_data_samples, strict=True))
            truths = [sample.gt_instances for sample in batch_data_samples]
            if self.stage == 'classifier':
                return self.classifiers[-1].loss(self.backbone.encoder, photos, truths)
            (head,) = (part for part, stages in self._parts() if self.stage in stages)
            return self.second_stage.loss(head, photos, self.extract_feat(batch_inputs), truths)
        if 'step' not in batch_data_samples[0]:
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
            tokens, maps = self._tokens_and_maps(grid)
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
        parts = (self.train_cfg, self.box_heads, self.boxed, self.partly_boxed, self.stride)
        yield from Criterion(*parts, sample.step, sample.max_steps).losses(
            tokens, maps, tags, sample
        )

    def tag_scores(self, grid: Tensor) -> Tensor:
        """(C,): how likely each class is in the photo."""
        return photo_logits(self._tokens_and_maps(grid)[1]).sigmoid()

    def _calibrated(self, scores: Tensor, labels: Tensor) -> Tensor:
        return calibrated(scores, scores.new_tensor(self.thresholds)[labels])

    def _likely_classes(self, maps: Tensor, query: Query) -> tuple[Tensor, Tensor]:
        """The labels worth a look, and their presence, which none of their boxes can outscore."""
        labels = torch.tensor(query.labels, dtype=torch.long, device=maps.device)
        if query.tagged:
            return labels, maps.new_ones(len(labels))
        logits, order = photo_logits(maps[labels]).topk(min(len(labels), self.test_cfg.max_classes))
        presence = logits.sigmoid() ** settings.PRESENCE_POWER
        likely = logits >= logits[0].clamp(max=self.test_cfg.get('min_logit', settings.MIN_LOGIT))
        likely = (
            likely & (self._calibrated(presence, labels[order]) >= query.min_score)
        ).nonzero()[:, 0]
        return labels[order[likely]], presence[likely]

    def _class_boxes(
        self, tokens: Tensor, maps: Tensor, labels: Tensor, presence: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        qualities, boxes = self.box_heads(tokens, maps[labels], labels)
        scores = box_scores(qualities, maps[labels] - settings.MAP_MARGIN)
        scores, best = scores.topk(maps.shape[1] // settings.CANDIDATE_SHARE + 1)
        boxes = boxes.gather(1, best[..., None].expand(-1, -1, 4))
        boxes, cfg = clip_boxes_to_image(boxes, tokens.shape[:2]), self.test_cfg
        kept, scores = refine_scores(boxes, scores, cfg.iou_threshold, cfg.demote_parts)
        rows, columns = kept.nonzero().unbind(dim=1)
        return boxes[rows, columns], scores[rows, columns] * presence[rows], labels[rows]

    def _first_stage(self, grid: Tensor, query: Query) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        tokens, maps = self._tokens_and_maps(grid)
        labels, presence = self._likely_classes(maps, query)
        if torch.compiler.is_exporting():
            torch._check(labels.shape[0] > 0)  # the likeliest class always gets a look
            boxes, scores, labels = self._class_boxes(tokens, maps, labels, presence)
        elif len(labels):
            chunks = (part.split(_CLASSES_AT_ONCE) for part in (labels, presence))
            found = (self._class_boxes(tokens, maps, *some) for some in zip(*chunks, strict=True))
            boxes, scores, labels = map(torch.cat, zip(*found, strict=True))
        else:
            boxes, scores = maps.new_zeros(0, 4), presence
        return boxes * self.stride, scores, labels, maps

    def detect(
        self, photo: Tensor, grid: Tensor, query: Query
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """One photo's boxes, scores and labels, best first, and its maps (C, T)."""
        min_score = query.min_score * (not query.tagged)
        if self.classifiers:  # a box may yet go to another class
            query = replace(query, min_score=0)
        boxes, scores, labels, maps = self._first_stage(grid, query)
        if self.second_stage:
            # It only lowers scores, so what falls short already needs no look.
            wanted = query.tagged | (self._calibrated(scores, labels) >= query.min_score)
            boxes, scores = self.second_stage.revise(photo, grid, boxes, scores, labels, wanted)
        for classifier in self.classifiers:
            boxes, scores, labels = classifier.rename(
                self.backbone.encoder,
                photo,
                (boxes, scores, labels),
                calibrated(min_score, 1 - min(self.thresholds)),
                query.labels if query.tagged else None,
            )
        scores = self._calibrated(scores, labels)
        best = scores.argsort(descending=True)[: self.test_cfg.max_per_img]
        return boxes[best], scores[best], labels[best], maps

    def propose(self, grid: Tensor) -> InstanceData:
        """Class-agnostic boxes, best first."""
        boxes, scores, *_ = self._first_stage(grid, Query(range(len(self.vocabulary))))
        detected = boxes[scores.argsort(descending=True)]
        return merged_proposals(detected, self.statistics(grid), self.stride)

    def _borrowed(self, maps: Tensor, found: InstanceData) -> Tensor:
        base = self.classes.base_labels
        means = box_means(maps[base].permute(1, 2, 0), found.bboxes / self.stride)
        own = found.labels[:, None] == base
        return torch.where(own.any(dim=1, keepdim=True), own.float(), means.softmax(dim=1))

    def find(
        self, inputs: Any, sample: DetDataSample, query: Query, rescale: bool = True
    ) -> InstanceData:
        photo, (grid,) = self._pixels(inputs[0], sample), self.extract_feat(inputs)
        boxes, scores, labels, maps = self.detect(photo, grid, query)
        found = InstanceData(bboxes=boxes, scores=scores, labels=labels)
        if not query.tagged:  # where a tagged class keeps its best box, however low
            found = found[scores >= max(query.min_score, self.test_cfg.score_thr)]
        maps = maps.unflatten(1, grid.shape[:2])
        found.borrowed = self._borrowed(maps, found)
        if query.masks and self.mask_head:
            return self.mask_head.predict(grid[:, :, -1], maps, found, sample.metainfo, rescale)
        if query.masks:
            found.masks = self.second_stage.masks(photo, grid, found, sample.metainfo, rescale)
        found.bboxes = in_own_size(found.bboxes, sample.metainfo) if rescale else found.bboxes
        return found

    def predict(
        self, batch_inputs: Any, batch_data_samples: Sequence[DetDataSample], rescale: bool = True
    ) -> list[DetDataSample]:
        masks = self.with_mask and self.test_cfg.get('masks', True)
        query = Query(range(len(self.vocabulary)), masks=masks)
        photos = zip(batch_inputs, batch_data_samples, strict=True)
        results = [self.find([photo], sample, query, rescale) for photo, sample in photos]
        return self.add_pred_to_datasample(batch_data_samples, results)
