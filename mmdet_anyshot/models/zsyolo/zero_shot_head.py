"""What ZS-YOLO's idea adds to a dense head, whatever its anchors.

Shapes: B photos, K predictions a photo over all levels, E semantic size.
"""

from collections.abc import Sequence

import torch
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image

from mmdet_anyshot.classes import ClassSplit, SplitSpec
from mmdet_anyshot.models.ops.class_table import ClassTable
from mmdet_anyshot.models.ops.parts import demote_parts
from mmdet_anyshot.models.ops.precision import in_float32
from mmdet_anyshot.models.zsyolo.branches import CONFIDENCE_INPUTS, ZeroShotBranches

Grids = list[tuple[int, int]]


class ZeroShotHead(BaseDenseHead):
    """``forward`` gives offsets (B, K, 4), semantics (B, K, E), logits (B, K) and the maps' sizes.

    Detections are class-agnostic, with label 0, and carry ``semantics``. Besides the stock keys,
    ``test_cfg`` takes the strength of ``demote_parts``.
    """

    test_cfg: ConfigDict

    def init_branches(
        self,
        *,
        shapes: Sequence[tuple[int, int]],
        kernel_size: int,
        split: SplitSpec,
        prototypes: dict | None = None,
        side_task: dict | None = None,
        confidence_inputs: Sequence[str] = CONFIDENCE_INPUTS,
        loss_confidence: dict | None = None,
        object_weight: float = 5.0,
        background_weight: float = 1.0,
        side_weight: float = 1.0,
    ) -> None:
        """Build the branches. The heads pass on all arguments from ``split``.

        Args:
            shapes: The channels and the anchors a cell of each level, or of all if there is one.
            split: Base classes are the seen ones. No other class's vector is read in training.
            prototypes: The source of the class vectors. By default, the sentence encoder.
            side_task: ``PrototypeTask``, YOLOv2's ``ClassTask``, or None for no semantic branch.
            confidence_inputs: Which of T_F, T_L and T_S the confidence reads.
            object_weight: The paper's lambda_obj.
            background_weight: Its lambda_noobj.
            side_weight: Its lambda_attr.
        """
        split = ClassSplit.of(split)
        self.classes = ClassTable(split, split.base, prototypes or dict(type='SentenceVectors'))
        self.side_task = (
            MODELS.build(side_task, default_args=dict(classes=self.classes)) if side_task else None
        )
        self.branches = nn.ModuleList(
            ZeroShotBranches(
                channels=channels,
                anchors=anchors,
                semantic_size=self.side_task.size if self.side_task else 0,
                confidence_inputs=confidence_inputs,
                kernel_size=kernel_size,
            )
            for channels, anchors in shapes
        )
        self.loss_confidence = MODELS.build(loss_confidence or dict(type='SquaredConfidenceLoss'))
        self.object_weight, self.background_weight = object_weight, background_weight
        self.side_weight = side_weight

    def forward(self, x: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Grids]:
        branches = list(self.branches) * (len(x) // len(self.branches))
        levels = [branch(level) for branch, level in zip(branches, x, strict=True)]
        offsets, semantics, logits = (
            torch.cat(parts, dim=1) for parts in zip(*levels, strict=True)
        )
        return offsets, semantics, logits, [(level.shape[2], level.shape[3]) for level in x]

    def decode(self, offsets: Tensor, grids: Grids, meta: dict) -> tuple[Tensor, Tensor]:
        """One photo's boxes (K, 4), and which of them come from the photo and not its padding."""
        raise NotImplementedError

    @in_float32
    def branch_losses(
        self,
        semantics: Tensor,
        logits: Tensor,
        objects: tuple[Tensor, ...],
        labels: Tensor,
        targets: Tensor,
        negatives: Tensor,
        background: Tensor,
    ) -> dict[str, Tensor]:
        """Summed L_conf and L_attr. ``objects`` indexes (B, K), and the last two mask it.

        ``negatives`` learn a confidence of 0, and ``background`` to match no prototype. A poor box
        of an object is negative but no background: it has the features of the good box beside it.
        """
        unwanted = logits[negatives]
        losses = {
            'loss_confidence': self.object_weight * self.loss_confidence(logits[objects], targets)
            + self.background_weight * self.loss_confidence(unwanted, torch.zeros_like(unwanted))
        }
        if self.side_task:
            # Under UniT's fine-tuning, some boxes are of classes that have no vector here.
            rows, seen_labels = (labels[:, None] == self.classes.base_labels).nonzero(as_tuple=True)
            pull, push = self.side_task(
                semantics[objects][rows], seen_labels, semantics[background]
            )
            losses['loss_semantic'] = self.side_weight * (
                self.object_weight * pull + self.background_weight * push
            )
        return losses

    @torch.no_grad()
    def predict_by_feat(
        self,
        offsets: Tensor,
        semantics: Tensor,
        logits: Tensor,
        grids: Grids,
        batch_img_metas: list[dict],
        cfg: ConfigDict | None = None,
        rescale: bool = False,
    ) -> list[InstanceData]:
        cfg = cfg or self.test_cfg
        results = []
        for photo, meta in enumerate(batch_img_metas):
            boxes, on_photo = self.decode(offsets[photo], grids, meta)
            scores, best = (logits[photo].sigmoid() * on_photo).topk(min(cfg.nms_pre, len(boxes)))
            confident = scores > cfg.get('score_thr', 0)
            scores, best = scores[confident], best[confident]
            found = InstanceData(
                bboxes=clip_boxes_to_image(boxes[best], meta['img_shape']),
                scores=scores,
                labels=torch.zeros_like(best),
                semantics=semantics[photo, best],
            )
            found = self._bbox_post_process(found, cfg, rescale, img_meta=meta)
            results.append(demote_parts(found, cfg.get('demote_parts', 0)))
        return results
