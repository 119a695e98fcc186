"""Class-agnostic proposals from one feature map, each scored by its expected IoU.

Shapes: B photos, T cells of the map, G true boxes.
"""

from collections.abc import Sequence

import torch
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead
from mmdet.models.task_modules import MlvlPointGenerator
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox_overlaps, distance2bbox
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torchvision.ops import box_area, clip_boxes_to_image, nms

from mmdet_anyshot.models.ops.photo_frame import in_own_size, on_photo
from mmdet_anyshot.models.ops.quality_loss import box_loss, quality_loss
from mmdet_anyshot.models.ops.token_geometry import centrality

_CELL_WEIGHT = 0.02  # of one cell's quality loss, against 1 for a whole object


@MODELS.register_module()
class QualityProposalHead(BaseDenseHead):
    """Each cell predicts the box of the object that it lies on, and that box's IoU with the truth.

    In a photo whose ``gt_instances.partial`` is set, cells outside the known boxes have no loss:
    they may lie on an object of a novel class.

    Args:
        tower: The config of the layers in front of the prediction.
        stride: Pixels a cell.
    """

    def __init__(
        self,
        *,
        tower: dict,
        stride: int = 14,
        loss_bbox_weight: float = 2.0,
        num_classes: int = 1,
        train_cfg: ConfigDict | None = None,
        test_cfg: ConfigDict | None = None,
    ) -> None:
        super().__init__(init_cfg=dict(type='Normal', std=0.01, override=dict(name='predictor')))
        self.tower = MODELS.build(tower)
        self.predictor = nn.Conv2d(self.tower.out_channels, 5, 1)
        self.prior_generator = MlvlPointGenerator([stride])
        self.stride, self.loss_bbox_weight = stride, loss_bbox_weight
        self.train_cfg, self.test_cfg = train_cfg, test_cfg

    def forward(self, x: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Quality logits (B, T), boxes (B, T, 4) and the cells' centres (T, 2)."""
        outputs = self.predictor(self.tower(x)[0]).float()
        points = self.prior_generator.single_level_grid_priors(
            outputs.shape[2:], 0, device=outputs.device
        )
        outputs = outputs.flatten(2).transpose(1, 2)
        distances = 4 * self.stride * outputs[..., 1:].clamp(max=6).exp()
        return outputs[..., 0], distance2bbox(points[None], distances), points

    def _photo_losses(
        self,
        logits: Tensor,
        boxes: Tensor,
        points: Tensor,
        truth: InstanceData,
        ignored: InstanceData,
        meta: dict,
    ) -> Tensor:
        """Summed quality loss, summed box loss and the number of objects, for one photo."""
        real = truth.bboxes[box_area(truth.bboxes) > 0]
        closeness = centrality(points, real, 1.5 * self.stride)
        on_object = closeness.any(dim=1)
        counts = on_photo(points, meta) & ~centrality(points, ignored.bboxes, 1).any(dim=1)
        counts = on_object | (counts & (not truth.get('partial', False)))
        quality = weights = torch.zeros_like(logits)
        misfit = boxes.sum() * 0
        if len(real):
            # Where boxes overlap, a cell serves the smaller, unless far nearer the other's centre.
            strength, owner = (closeness / box_area(real).sqrt()).max(dim=1)
            misfit, weights = box_loss(boxes, real, strength, owner, real.new_ones(len(real)))
            quality = bbox_overlaps(boxes.detach(), real).amax(dim=1) * on_object
        hard = counts * (logits.sigmoid().detach() - quality).abs() * _CELL_WEIGHT
        misjudged = quality_loss(logits, quality, weights + hard)
        return torch.stack([misjudged, misfit, logits.new_tensor(len(real))])

    def loss_by_feat(
        self,
        logits: Tensor,
        boxes: Tensor,
        points: Tensor,
        batch_gt_instances: list[InstanceData],
        batch_img_metas: list[dict],
        batch_gt_instances_ignore: list[InstanceData],
    ) -> dict[str, Tensor]:
        photos = zip(
            logits,
            boxes,
            batch_gt_instances,
            batch_gt_instances_ignore,
            batch_img_metas,
            strict=True,
        )
        quality, box, objects = torch.stack(
            [
                self._photo_losses(scores, guesses, points, *labels)
                for scores, guesses, *labels in photos
            ]
        ).sum(dim=0)
        objects = objects.detach().clamp(min=len(logits))
        return {
            'loss_rpn_quality': quality / objects,
            'loss_rpn_bbox': self.loss_bbox_weight * box / objects,
        }

    @torch.no_grad()
    def predict_by_feat(
        self,
        logits: Tensor,
        boxes: Tensor,
        points: Tensor,
        batch_img_metas: list[dict],
        cfg: ConfigDict | None = None,
        rescale: bool = False,
    ) -> list[InstanceData]:
        cfg = cfg or self.test_cfg
        assert cfg is not None
        results = []
        for quality, guesses, meta in zip(logits.sigmoid(), boxes, batch_img_metas, strict=True):
            real = on_photo(points, meta)
            quality, guesses = (
                quality[real],
                clip_boxes_to_image(guesses[real], meta['img_shape']),
            )
            kept = nms(guesses, quality, cfg.nms.iou_threshold)[: cfg.max_per_img]
            results.append(self.as_proposals(guesses[kept], quality[kept], meta, rescale))
        return results

    @staticmethod
    def as_proposals(boxes: Tensor, scores: Tensor, meta: dict, rescale: bool) -> InstanceData:
        boxes = in_own_size(boxes, meta) if rescale else boxes
        return InstanceData(bboxes=boxes, scores=scores, labels=torch.zeros_like(scores).long())
