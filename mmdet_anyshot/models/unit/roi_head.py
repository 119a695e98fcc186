"""Wires UniT's weak, box and mask heads to RoI features."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from mmdet.models import StandardRoIHead
from mmdet.models.layers import multiclass_nms
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import bbox2roi
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.ops.parts import demote_parts
from mmdet_anyshot.models.unit.roi_features import roi_features

Features = Sequence[Tensor]


@MODELS.register_module()
class UniTRoIHead(StandardRoIHead):
    """``StandardRoIHead`` with a weak branch, for the ``UniT`` detector.

    Detections carry ``borrowed``, (detections, base classes): their rows of S(z). If
    ``test_cfg.quality_power`` is set, scores are multiplied by the proposal's score to that power.
    ``test_cfg.demote_parts`` is the strength of ``demote_parts``.

    Args:
        weak_head: An ``OICRHead``.
        weak_shared_head: The weak branch's own copy of ``shared_head`` (res5), if it has one.
        weak_roi_extractor: The weak branch's own extractor. By default it shares.
    """

    def __init__(
        self,
        *,
        weak_head: dict | None = None,
        weak_shared_head: dict | None = None,
        weak_roi_extractor: dict | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.weak_shared_head = MODELS.build(weak_shared_head) if weak_shared_head else None
        self.weak_roi_extractor = MODELS.build(weak_roi_extractor) if weak_roi_extractor else None
        sizes = dict(in_channels=self.bbox_head.z_channels, num_classes=self.bbox_head.num_classes)
        self.weak_head = MODELS.build(weak_head or dict(type='OICRHead'), default_args=sizes)

    def init_bbox_head(self, bbox_roi_extractor: dict, bbox_head: dict) -> None:
        super().init_bbox_head(bbox_roi_extractor, bbox_head)
        if not hasattr(self.bbox_head, 'borrowed'):
            raise AnyShotError('UniTRoIHead needs a SimilarityTransferBBoxHead as its bbox_head.')

    def init_mask_head(self, mask_roi_extractor: dict | None, mask_head: dict) -> None:
        split = self.bbox_head.classes.split
        classes = dict(num_classes=len(split.classes), base_labels=split.base_labels)
        super().init_mask_head(mask_roi_extractor, {**mask_head, **classes})

    def start_finetuning(self) -> None:
        self.bbox_head.start_finetuning()
        if self.with_mask:
            self.mask_head.start_finetuning()

    @property
    def _res5(self) -> nn.Module | None:
        return getattr(self, 'shared_head', None)

    def _z(self, features: Iterable[Tensor]) -> Tensor:
        return torch.cat([self.bbox_head.embed(some) for some in features])

    def _weak_z(self, x: Features, rois: Tensor) -> Tensor:
        extractor = self.weak_roi_extractor or self.bbox_roi_extractor
        return self._z(roi_features(extractor, self.weak_shared_head or self._res5, x, rois))

    def _bbox_forward(self, x: Features, rois: Tensor) -> dict:
        parts: Iterable[Tensor] = roi_features(self.bbox_roi_extractor, self._res5, x, rois)
        features = None
        if self.training and self.with_mask and self.share_roi_extractor:
            parts = [features := torch.cat(list(parts))]
        z = self._z(parts)
        with torch.no_grad():
            apart = self.weak_shared_head or self.weak_roi_extractor
            weak_logits = self.weak_head(self._weak_z(x, rois) if apart else z)
        logits, offsets = self.bbox_head(z, weak_logits)
        return dict(
            cls_score=logits, bbox_pred=offsets, bbox_feats=features, weak_logits=weak_logits
        )

    def weak_loss(
        self, x: Features, proposals: Sequence[InstanceData], photos: Sequence[DetDataSample]
    ) -> dict[str, Tensor]:
        """The loss on tagged photos, whose proposals come best first."""
        best = [photo[: self.weak_head.num_proposals] for photo in proposals]
        z = self._weak_z(x, bbox2roi([photo.bboxes for photo in best]))
        return self.weak_head.loss(z, best, photos)

    def _mask_features(self, x: Features, rois: Tensor) -> Tensor:
        head = self._res5 if self.share_roi_extractor else None
        return torch.cat(list(roi_features(self.mask_roi_extractor, head, x, rois)))

    def mask_loss(
        self, x: Features, sampling_results: list, bbox_feats: Tensor, batch_gt_instances: list
    ) -> dict:
        rois = bbox2roi([photo.pos_priors for photo in sampling_results])
        labels = torch.cat([photo.pos_gt_labels for photo in sampling_results])
        if self.share_roi_extractor:
            # Each photo's sampled RoIs start with its positives.
            by_photo = bbox_feats.split([len(photo.priors) for photo in sampling_results])
            pairs = zip(by_photo, sampling_results, strict=True)
            features = torch.cat([rows[: len(photo.pos_priors)] for rows, photo in pairs])
        else:
            features = self._mask_features(x, rois)
        if self.bbox_head.finetuning:
            with torch.no_grad():
                borrowed = self.bbox_head.borrowed(self.weak_head(self._weak_z(x, rois)), labels)
        else:
            borrowed = (labels[:, None] == self.bbox_head.classes.base_labels).float()
        logits = self.mask_head(features, labels, borrowed)
        return self.mask_head.loss_and_target(
            logits, sampling_results, batch_gt_instances, self.train_cfg
        )

    def predict_bbox(
        self,
        x: Features,
        batch_img_metas: list[dict],
        rpn_results_list: list[InstanceData],
        rcnn_test_cfg: ConfigDict,
        rescale: bool = False,
    ) -> list[InstanceData]:
        rois = bbox2roi([photo.bboxes for photo in rpn_results_list])
        outputs = self._bbox_forward(x, rois)
        counts = [len(photo) for photo in rpn_results_list]
        per_photo = [
            outputs[key].split(counts) for key in ('cls_score', 'bbox_pred', 'weak_logits')
        ]
        decoded = self.bbox_head.predict_by_feat(
            rois.split(counts), *per_photo[:2], batch_img_metas, rescale=rescale
        )
        return [
            self._detections(*photo, rcnn_test_cfg)
            for photo in zip(decoded, rpn_results_list, per_photo[2], strict=True)
        ]

    def _detections(
        self, decoded: InstanceData, proposals: InstanceData, weak_logits: Tensor, cfg: ConfigDict
    ) -> InstanceData:
        classes = self.bbox_head.num_classes
        scores = decoded.scores * proposals.scores[:, None] ** cfg.get('quality_power', 0)
        boxes = decoded.bboxes.reshape(-1, classes, 4).flatten(1)
        if len(boxes):
            kept, labels, indices = multiclass_nms(
                boxes, scores, cfg.score_thr, cfg.nms, cfg.max_per_img, return_inds=True
            )
        else:  # the stock function cannot reshape nothing
            kept, labels, indices = (
                boxes.new_zeros(0, 5),
                *torch.zeros(2, 0).long().to(boxes.device),
            )
        borrowed = self.bbox_head.borrowed(weak_logits[indices // classes], labels)
        found = InstanceData(
            bboxes=kept[:, :4], scores=kept[:, 4], labels=labels, borrowed=borrowed
        )
        return demote_parts(found, cfg.get('demote_parts', 0))

    def predict_mask(
        self,
        x: Features,
        batch_img_metas: list[dict],
        results_list: list[InstanceData],
        rescale: bool = False,
    ) -> list[InstanceData]:
        """Features are pooled on the final boxes; S(z) stays that of their proposals."""
        features = self._mask_features(x, bbox2roi([photo.bboxes for photo in results_list]))
        labels = torch.cat([photo.labels for photo in results_list])
        borrowed = torch.cat([photo.borrowed for photo in results_list])
        logits = self.mask_head(features, labels, borrowed).split([len(p) for p in results_list])
        return self.mask_head.predict_by_feat(
            logits, results_list, batch_img_metas, self.test_cfg, rescale
        )

    def forward(self, x: Features, rpn_results_list: list, batch_data_samples: Any = None) -> tuple:
        """Raw class logits and box offsets, for tools that trace the network."""
        outputs = self._bbox_forward(x, bbox2roi([photo.bboxes for photo in rpn_results_list]))
        return outputs['cls_score'], outputs['bbox_pred']
