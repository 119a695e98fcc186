"""The recipe's losses on one photo, at one step of a run."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from mmdet.structures import DetDataSample
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image

from mmdet_anyshot.models.class_map import settings
from mmdet_anyshot.models.class_map.map_losses import photo_logits, tag_loss
from mmdet_anyshot.models.class_map.targets import ClassTargets
from mmdet_anyshot.models.class_map.token_boxes import box_scores
from mmdet_anyshot.models.class_map.token_resize import TokenResize
from mmdet_anyshot.models.ops.token_geometry import token_centres


@dataclass(frozen=True)
class Criterion:
    """Turns one photo's tags and boxes into losses for its maps and for the box ``heads``."""

    cfg: settings.TrainSettings
    heads: nn.Module
    boxed: list[int]
    partly_boxed: set[int]
    stride: int
    step: int
    max_steps: int

    def _has_begun(self, share: float) -> bool:
        return self.step >= self.cfg.warm_steps and self.step / self.max_steps >= share

    def _tag_loss(self, maps: Tensor, tags: Tensor, centres: Tensor) -> Tensor:
        if self.cfg.centre_prior:
            off_centre = (centres / centres.mean(dim=0) - 1).square().sum(dim=1)
            maps = maps - self.cfg.centre_prior * off_centre * (tags == 1)[:, None]
        return tag_loss(photo_logits(maps), tags)

    def _hard_negatives(self, maps: Tensor, tags: Tensor) -> list[int]:
        """The absent class that the photo seems most to show, if it seems to show one."""
        # A class that has taught the head no box must not teach it only "no".
        labels = list(range(len(maps))) if self._has_begun(self.cfg.self_train_from) else self.boxed
        logits = photo_logits(maps.detach()[labels]).masked_fill(tags[labels] != 0, -torch.inf)
        return (
            [labels[int(logits.argmax())]]
            if labels and logits.max() > settings.HARD_NEGATIVE_LOGIT
            else []
        )

    def _box_losses(
        self,
        tokens: Tensor,
        maps: Tensor,
        shown: list[ClassTargets],
        mined: set[int],
        trains_head: bool,
    ) -> Iterator[tuple[str, Tensor]]:
        """Runs the head on the ``shown`` targets, and adds boxes to those that are ``mined``."""
        chosen = torch.tensor([one.label for one in shown], device=maps.device)
        cues = maps.detach()[chosen]
        drawn = torch.cat([one.boxes for one in shown])
        if len(drawn) and not any(one.label in mined for one in shown):
            shrunk = bool(self.cfg.shrunk_share) and random.random() < self.cfg.shrunk_share
            size, focus = (len(tokens), tokens.shape[1]), random.choice(drawn.tolist())
            resize = TokenResize.random(size, self.cfg.window_tokens, focus, shrunk)
            tokens, cues = resize.grid(tokens), resize.maps(cues)
            centres = token_centres(tokens)
            shown = [one.resized(resize, centres) for one in shown]
        with torch.set_grad_enabled(trains_head):
            qualities, boxes = self.heads(tokens, cues, chosen)
        for one, cue, quality, guesses in zip(shown, cues, qualities, boxes, strict=True):
            if one.label in mined:
                inside = clip_boxes_to_image(guesses, tokens.shape[:2])
                one.mine(box_scores(quality, cue), inside, self.cfg.mined_share)
            if not one.mined or self._has_begun(self.cfg.self_train_from):
                terms = one.box_losses(quality, guesses, cue)
                yield from zip(('loss_bbox', 'loss_quality'), terms, strict=True)

    def losses(
        self, tokens: Tensor, maps: Tensor, tags: Tensor, sample: DetDataSample
    ) -> Iterator[tuple[str, Tensor]]:
        cfg, centres = self.cfg, token_centres(tokens)
        yield 'loss_tags', self._tag_loss(maps, tags, centres)

        def targets_of(label: int) -> ClassTargets:
            partial = sample.get('partly_boxed', self.partly_boxed)  # a photo may know better
            return ClassTargets.of(sample, label, centres, self.stride, label not in partial)

        targets = [targets_of(label) for label in (tags == 1).nonzero()[:, 0].tolist()]
        for one in targets:
            if cfg.spare_lookalikes is not None and len(one.boxes) and not one.exhaustive:
                one.spare_lookalikes(tokens[:, :, -1].flatten(0, 1), cfg.spare_lookalikes)
        unboxed = {one.label for one in targets if not one.exhaustive} - set(self.boxed)
        if self._has_begun(cfg.mine_boxed_from):
            unboxed |= {one.label for one in targets if not one.exhaustive and not len(one.boxes)}
        mined = unboxed if self._has_begun(cfg.mine_from) else set()
        shown = [one for one in targets if len(one.boxes) or one.label in mined]
        shown = random.sample(shown, min(len(shown), cfg.classes_per_photo))
        trains_head = self._has_begun(cfg.self_train_from) or any(len(one.boxes) for one in shown)
        if trains_head:
            shown += map(targets_of, self._hard_negatives(maps, tags))
        if shown:
            yield from self._box_losses(tokens, maps, shown, mined, trains_head)
        for one in targets:
            yield 'loss_map', one.map_loss(maps[one.label], cfg.ignored_are_objects)
