"""Which boxes teach a class in one photo: those that were drawn, and those that are mined."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from mmdet.structures import DetDataSample
from mmengine.logging import MessageHub
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import clip_boxes_to_image

from mmdet_anyshot.models.class_map.map_losses import box_map_loss, photo_logits, tag_loss
from mmdet_anyshot.models.class_map.token_boxes import (
    box_scores,
    mine_boxes,
    token_box_losses,
)
from mmdet_anyshot.models.class_map.token_resize import TokenView
from mmdet_anyshot.models.ops.token_geometry import centrality, token_centres

_MINED_MAP_WEIGHT = 0.5
_CONFUSABLE = -2.0  # an absent class with this logit shows the box head what to reject


@dataclass(frozen=True)
class Training:
    """``train_cfg``. Times are shares of the run; 1 is never.

    Attributes:
        mine_from: From then on, the best boxes of tagged classes teach their maps.
        self_train_from: From then on, they teach the box head too.
        warm_steps: Neither starts before this step. A young head boxes parts, and mining would
            shrink the maps onto them.
        mined_share: A mined box scores at least this share of the best in its photo.
        contrast: The weight of ``ClassMapHead.contrast_loss``.
        centre_prior: How many logits a tagged class loses at the middle of the photo's edge. With
            few photos, the wall behind every sofa would explain the tags as well as the sofa.
        spare_lookalikes: In a partly boxed photo, tokens this similar to a box's are no background.
            Ten boxed cells would otherwise be learned apart from the thousands like them.
        shrunk_share: How often the box head sees drawn boxes in a random ``TokenView``.
        classes_per_photo: How many of a photo's classes the box head runs on in a step.
    """

    mine_from: float = 0.3
    self_train_from: float = 0.7
    warm_steps: int = 750
    mined_share: float = 0.6
    contrast: float = 0.0
    centre_prior: float = 0.0
    spare_lookalikes: float | None = None
    shrunk_share: float = 0.0
    classes_per_photo: int = 2


@dataclass
class Lesson:
    """One class in one photo. Lengths are in tokens.

    Attributes:
        trust: For each box, 1 if it was drawn and its score if it was mined.
        whole: Whether the class has no object beyond ``boxes`` and ``ignored``.
        spared: The tokens that may be of unboxed objects, (T,) of bool.
    """

    label: int
    places: Tensor
    boxes: Tensor
    trust: Tensor
    ignored: Tensor
    whole: bool
    mined: bool = False
    spared: Tensor | None = None

    @classmethod
    def of(
        cls, sample: DetDataSample, label: int, places: Tensor, stride: int, exhaustive: bool
    ) -> Lesson:
        """``exhaustive``: whoever boxed this class in a photo boxed all of it."""
        boxes, ignored = (
            part.bboxes[part.labels == label] / stride
            for part in (sample.gt_instances, sample.ignored_instances)
        )
        whole = bool(sample.tags[label] == 0) or (exhaustive and len(boxes) + len(ignored) > 0)
        return cls(label, places, boxes, boxes.new_ones(len(boxes)), ignored, whole)

    @torch.no_grad()
    def mine(self, scores: Tensor, boxes: Tensor, least_share: float) -> None:
        found, trust = mine_boxes(scores, boxes, torch.cat([self.boxes, self.ignored]), least_share)
        self.boxes, self.trust = torch.cat([self.boxes, found]), torch.cat([self.trust, trust])
        self.mined = True

    def spare_lookalikes(self, tokens: Tensor, least_cosine: float) -> None:
        """``tokens`` (T, D) are compared less their mean, which says only what the scene is."""
        units = F.normalize(tokens - tokens.mean(dim=0), dim=1)
        typical = F.normalize(centrality(self.places, self.boxes).T @ units, dim=1)
        self.spared = (units @ typical.T > least_cosine).any(dim=1)

    def seen_in(self, view: TokenView, places: Tensor) -> Lesson:
        spared = None if self.spared is None else view.maps(self.spared[None].float())[0] > 0
        boxes, ignored = view.boxes(self.boxes), view.boxes(self.ignored)
        return replace(self, places=places, boxes=boxes, ignored=ignored, spared=spared)

    def map_loss(self, logits: Tensor) -> Tensor:
        closeness = centrality(self.places, torch.cat([self.boxes, self.ignored]))
        if not closeness.numel():
            return logits.new_zeros(())
        if self.spared is not None:
            counted = closeness.any(dim=1) | ~self.spared
            logits, closeness = logits[counted], closeness[counted]
        # Mined boxes are never whole: the map would shrink onto them, from a ship to its hull.
        loss = box_map_loss(logits, closeness, whole=self.whole)
        return loss * (_MINED_MAP_WEIGHT if self.mined else 1)

    def box_losses(self, logits: Tensor, boxes: Tensor, class_map: Tensor) -> Tensor:
        # Beside a few drawn boxes, what is low on the map is most likely background.
        is_known = self.whole | ((class_map < 0) & (not self.mined))
        if self.spared is not None:
            is_known = is_known & ~self.spared
        empty = ~centrality(self.places, self.ignored).any(dim=1) & is_known
        closeness = centrality(self.places, self.boxes)
        return token_box_losses(logits, boxes, self.boxes, closeness, self.trust, empty)


@dataclass
class Teacher:
    """Turns one photo's tags and boxes into losses for its maps and for the box ``heads``."""

    cfg: Training
    heads: nn.Module
    boxed: list[int]
    partly_boxed: set[int]
    stride: int

    def _has_begun(self, share: float) -> bool:
        hub = MessageHub.get_current_instance()
        step = hub.get_info('iter', 0)
        return step >= self.cfg.warm_steps and step / hub.get_info('max_iters', 1) >= share

    def _tag_loss(self, maps: Tensor, tags: Tensor, places: Tensor) -> Tensor:
        if self.cfg.centre_prior:
            off_centre = (places / places.mean(dim=0) - 1).square().sum(dim=1)
            maps = maps - self.cfg.centre_prior * off_centre * (tags == 1)[:, None]
        return tag_loss(photo_logits(maps), tags)

    def _rivals(self, maps: Tensor, tags: Tensor) -> list[int]:
        """The absent class that the photo seems most to show, if it seems to show one."""
        # A class that has taught the head no box must not teach it only "no".
        labels = list(range(len(maps))) if self._has_begun(self.cfg.self_train_from) else self.boxed
        logits = photo_logits(maps.detach()[labels]).masked_fill(tags[labels] != 0, -torch.inf)
        return [labels[int(logits.argmax())]] if labels and logits.max() > _CONFUSABLE else []

    def _box_losses(
        self, tokens: Tensor, maps: Tensor, shown: list[Lesson], mined: set[int], teaches: bool
    ) -> Iterator[tuple[str, Tensor]]:
        """Runs the head on the ``shown`` lessons, and adds boxes to those that are ``mined``."""
        chosen = torch.tensor([one.label for one in shown], device=maps.device)
        cues = maps.detach()[chosen]
        may_shrink = self.cfg.shrunk_share and not any(one.label in mined for one in shown)
        if may_shrink and random.random() < self.cfg.shrunk_share:
            view = TokenView.random(*tokens.shape[:2])
            tokens, cues = view.grid(tokens), view.maps(cues)
            places = token_centres(tokens)
            shown = [one.seen_in(view, places) for one in shown]
        with torch.set_grad_enabled(teaches):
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
        cfg, places = self.cfg, token_centres(tokens)
        yield 'loss_tags', self._tag_loss(maps, tags, places)

        def lesson_of(label: int) -> Lesson:
            return Lesson.of(sample, label, places, self.stride, label not in self.partly_boxed)

        lessons = [lesson_of(label) for label in (tags == 1).nonzero()[:, 0].tolist()]
        for one in lessons:
            if cfg.spare_lookalikes is not None and len(one.boxes) and not one.whole:
                one.spare_lookalikes(tokens[:, :, -1].flatten(0, 1), cfg.spare_lookalikes)
        unboxed = {one.label for one in lessons if not one.whole} - set(self.boxed)
        mined = unboxed if self._has_begun(cfg.mine_from) else set()
        shown = [one for one in lessons if len(one.boxes) or one.label in mined]
        shown = random.sample(shown, min(len(shown), cfg.classes_per_photo))
        teaches = self._has_begun(cfg.self_train_from) or any(len(one.boxes) for one in shown)
        if teaches:
            shown += map(lesson_of, self._rivals(maps, tags))
        if shown:
            yield from self._box_losses(tokens, maps, shown, mined, teaches)
        for one in lessons:
            yield 'loss_map', one.map_loss(maps[one.label])
