"""UniT: Khandelwal, Goyal and Sigal, CVPR 2021."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import TwoStageDetector
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch import Tensor

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.models.ops.base_detector import AnyShotDetector
from mmdet_anyshot.models.ops.unlabelled_regions import NEAR_IOU, SparingAssigner


def _photos(x: Sequence[Tensor], chosen: list[int]) -> tuple[Tensor, ...]:
    return tuple(level if len(chosen) == len(level) else level[chosen] for level in x)


def _class_agnostic(sample: DetDataSample) -> DetDataSample:
    """A copy for the proposal head, which shares the masks that the stock detector deep-copies."""
    agnostic = sample.new()
    agnostic.gt_instances = sample.gt_instances.new()
    agnostic.gt_instances.labels = torch.zeros_like(sample.gt_instances.labels)
    return agnostic


@MODELS.register_module()
class UniT(AnyShotDetector, TwoStageDetector):
    """Trains on boxed and tagged photos in one step: R-CNN loss + alpha * weak loss (Eq. 8).

    A photo may be boxed, tagged or both. Without ``rpn_head``, proposals come with the data.

    Args:
        stage: ``'base'``, or ``'finetune'``, which trains the k-shot terms alone, on boxes alone.
        also_finetune: More modules to fine-tune, such as ``'rpn_head'``.
        unboxed_novel: ``'ignore'`` teaches no background where a tagged novel object may be.
            ``'background'`` is the paper's base stage. Crowds are spared either way.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        stage: str = 'base',
        also_finetune: Sequence[str] = (),
        unboxed_novel: str = 'ignore',
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if stage not in ('base', 'finetune'):
            raise AnyShotError(f"stage is {stage!r}; use 'base' or 'finetune'.")
        self.alpha, self.stage, self.also_finetune = alpha, stage, also_finetune
        self._spare_unlabelled_regions(unboxed_novel)
        if stage == 'finetune':
            opened = [
                w
                for name in also_finetune
                for w in self.get_submodule(name).parameters()
                if w.requires_grad
            ]
            self.requires_grad_(False)
            self.roi_head.start_finetuning()
            for weight in opened:
                weight.requires_grad_(True)

    def _spare_unlabelled_regions(self, unboxed_novel: str) -> None:
        if unboxed_novel not in ('ignore', 'background'):
            raise AnyShotError(f"unboxed_novel is {unboxed_novel!r}; use 'ignore' or 'background'.")
        # The k shots leave other objects in their photos unboxed, so fine-tuning always spares.
        near_iou = 0 if (unboxed_novel, self.stage) == ('background', 'base') else NEAR_IOU
        proposer = self.rpn_head if self.with_rpn else None
        for head, name in ((proposer, 'assigner'), (self.roi_head, 'bbox_assigner')):
            if assigner := getattr(head, name, None):
                setattr(head, name, SparingAssigner(assigner, near_iou))

    @property
    def split(self) -> ClassSplit:
        return self.roi_head.bbox_head.classes.split

    def train(self, mode: bool = True) -> UniT:
        super().train(mode)
        if self.stage == 'finetune':
            # Running statistics and dropout would move the frozen parts off the k = 0 detector.
            for module in self.modules():
                if hasattr(module, 'running_mean') or isinstance(module, torch.nn.Dropout):
                    module.eval()
        return self

    def _propose(
        self, x: Sequence[Tensor], samples: Sequence[DetDataSample], boxed: list[int]
    ) -> tuple[dict[str, Tensor], dict[int, InstanceData]]:
        """The proposal head's losses on the boxed photos, and every photo's proposals."""
        if not self.with_rpn:
            return {}, {i: sample.proposals for i, sample in enumerate(samples)}
        cfg = self.train_cfg.get('rpn_proposal', self.test_cfg.rpn)
        losses = {}
        proposals: dict[int, InstanceData] = {}
        learning = boxed if any(w.requires_grad for w in self.rpn_head.parameters()) else []
        if learning:
            labels = [samples[i] for i in learning]
            if not hasattr(self.rpn_head, 'side_task'):  # ZS-YOLO's head learns from classes too
                labels = [_class_agnostic(sample) for sample in labels]
            terms, found = self.rpn_head.loss_and_predict(
                _photos(x, learning), labels, proposal_cfg=cfg
            )
            losses = {
                name if 'rpn' in name else f'rpn_{name}': term for name, term in terms.items()
            }
            proposals.update(zip(learning, found, strict=True))
        if rest := [i for i in range(len(samples)) if i not in proposals]:
            with torch.no_grad():
                metas = [samples[i].metainfo for i in rest]
                found = self.rpn_head.predict_by_feat(
                    *self.rpn_head(_photos(x, rest)), batch_img_metas=metas, cfg=cfg
                )
            proposals.update(zip(rest, found, strict=True))
        return losses, proposals

    def loss(self, batch_inputs: Any, batch_data_samples: Sequence[DetDataSample]) -> dict:
        samples = batch_data_samples
        boxed = [i for i, sample in enumerate(samples) if sample.boxed]
        tagged = [
            i for i, sample in enumerate(samples) if 'tags' in sample and self.stage == 'base'
        ]
        if self.stage == 'base':
            remedy = "Train on TwoStreamDataset, or set model.stage='finetune' for a KShotDataset."
            self.refuse_novel_boxes([samples[i] for i in boxed], remedy)
        x = self.extract_feat(batch_inputs)
        losses, proposals = self._propose(x, samples, boxed)
        if tagged:
            photos = [samples[i] for i in tagged]
            weak = self.roi_head.weak_loss(
                _photos(x, tagged), [proposals[i] for i in tagged], photos
            )
            losses.update({name: self.alpha * term for name, term in weak.items()})
        if boxed:
            # The stock RoI head renames the fields of the proposals that it is given.
            own = [proposals[i].new() for i in boxed]
            losses.update(self.roi_head.loss(_photos(x, boxed), own, [samples[i] for i in boxed]))
        return losses or {'loss_idle': x[0].new_zeros(())}
