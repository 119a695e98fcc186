"""Asking a teacher where the classes are that have few boxes or none."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import numpy as np
import torch
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.structures import InstanceData
from torchvision.ops import box_iou

from mmdet_anyshot.apis.anyshot.fit_stages import set_scale
from mmdet_anyshot.apis.anyshot.parallel import readable
from mmdet_anyshot.classes.names import name_key, phrase, quoted
from mmdet_anyshot.collection.collection import Collection, LabelledPhoto
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, Box
from mmdet_anyshot.collection.photos import photo_size, read_photo
from mmdet_anyshot.engine.progress import progress
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.features.tiling import Tiling
from mmdet_anyshot.features.views import View
from mmdet_anyshot.models.teachers.candidates import candidates, decoding_pixels
from mmdet_anyshot.models.teachers.trust import Guesses

_CLEAR = 0.5  # of a typical score: the guesses that choose the scale
_CLOSER_TILES, _CLOSER_VIEWS = Tiling(1 / 3), 48


@dataclass(frozen=True)
class Advice:
    """What the teacher guessed in ``photos``, by column, for the classes that it knows."""

    photos: list[LabelledPhoto]
    guesses: dict[int, Guesses]

    def boxes(self, low: float, high: float = np.inf) -> list[list[Box]]:
        """For each photo, the guesses whose relative scores are between these."""
        boxes: list[list[Box]] = [[] for _ in self.photos]
        for column, own in self.guesses.items():
            scores = own.relative_scores()
            chosen = (scores >= low) & (scores < high)
            for photo, corners in zip(own.photos[chosen], own.boxes[chosen].tolist(), strict=True):
                boxes[photo].append(Box(column, tuple(corners), model_labelled=True))
        return boxes

    def as_boxed(self) -> list[LabelledPhoto]:
        pairs = zip(self.photos, self.boxes(_CLEAR), strict=True)
        return [replace(photo, boxes=boxes) for photo, boxes in pairs]


def needy_columns(collection: Collection, cfg: Config) -> list[int]:
    """The classes with few boxes, which some photo without their boxes may show."""
    settings = cfg.fit.teaching
    boxes, photos, may_gain = np.zeros((3, len(collection.classes)), int)
    for photo in collection.photos:
        own = np.bincount([box.label for box in photo.boxes], minlength=len(boxes))
        boxes, photos = boxes + own, photos + (own > 0)
        may_gain |= (own == 0) & (photo.tags != ABSENT)
    is_needy = ((photos < settings.enough_photos) | (boxes < settings.enough_boxes)) & (
        may_gain > 0
    )
    return np.flatnonzero(is_needy).tolist() if cfg.teacher else []


def _in_turns(
    photos: Sequence[LabelledPhoto], columns: list[int], seed: int
) -> list[LabelledPhoto]:
    """So that any first few hold the boxed photos, each class, and photos of any kind."""
    shuffled = random.Random(seed).sample(photos, len(photos))
    boxed = [p for p in shuffled if any(box.label in columns for box in p.boxes)]
    pools = [[photo for photo in shuffled if photo.tags[c] == PRESENT] for c in columns]
    turns = chain(boxed, *zip_longest(*pools, shuffled))
    return list({photo.name: photo for photo in turns if photo}.values())


class _Consultation:
    def __init__(self, collection: Collection, cfg: Config, phrases: Mapping[int, str]) -> None:
        self.teacher, self.columns = MODELS.build(cfg.teacher), list(phrases)
        self.queries = self.teacher.queries(list(phrases.values()))
        self.photos = _in_turns(collection.photos, self.columns, cfg.randomness.seed)
        self.problems = collection.problems

    def _planned(self, tiling: Tiling | None, budget: float) -> Iterator[tuple]:
        def views(_: str, photo: LabelledPhoto) -> tuple[LabelledPhoto, list[View]]:
            size = photo_size(photo.path)
            return photo, [View.whole(size), *(tiling.tiles(size) if tiling else ())]

        for photo, own in readable(views, ((p.name, p) for p in self.photos), self.problems, 1):
            yield photo.name, (photo, own)
            if (budget := budget - len(own)) <= 0:
                return

    def _look(self, _: str, job: tuple) -> tuple[LabelledPhoto, InstanceData]:
        photo, views = job
        image, _size = read_photo(photo.path, decoding_pixels(self.teacher, views))
        return photo, candidates(self.teacher, image, views, self.queries)

    def ask(self, tiling: Tiling | None, budget: float, known: Sequence[int]) -> Advice:
        """About the first photos, with about ``budget`` views in all."""
        jobs = list(self._planned(tiling, budget))
        looks = readable(self._look, jobs, self.problems, len(jobs))
        if not (seen := list(progress(looks, 'Finding things by name', total=len(jobs)))):
            return Advice([], {})
        photos, found = map(list, zip(*seen, strict=True))
        tags = np.stack([photo.tags[self.columns] for photo in photos])
        each = dict(zip(self.columns, Guesses.of_each_class(found, tags), strict=True))
        return Advice(photos, {column: each[column] for column in known if len(each[column].boxes)})


def _agrees(guesses: Guesses, column: int, photos: Sequence[LabelledPhoto], cfg: Config) -> bool:
    """With whatever the user has said of the class."""
    settings, met = cfg.fit.teaching, []
    for index, photo in enumerate(photos):
        if drawn := [box.corners for box in photo.boxes if box.label == column]:
            own = guesses.photos == index
            best = guesses.boxes[own][guesses.scores[own].argsort(descending=True)]
            fitting = box_iou(torch.tensor(drawn).float(), best[: 2 * len(drawn) + 1]) > 0.5
            met += fitting.any(dim=1).tolist()
    if met and np.mean(met) < settings.min_recall:
        return False
    if (auc := guesses.tag_auc()) is not None:
        return auc >= settings.min_auc
    return guesses.typical_score >= settings.min_score


def consult_teacher(
    collection: Collection, cfg: Config, descriptions: Mapping[str, str], may_rescale: bool
) -> Advice | None:
    """If it knows any class. With ``may_rescale``, its guesses set the scale in ``cfg`` too."""
    if not (columns := needy_columns(collection, cfg)):
        return None
    names, budget = collection.classes, cfg.fit.teaching.views * cfg.fit.effort
    phrases = {c: descriptions.get(name_key(names[c])) or phrase(names[c]) for c in columns}
    consultation = _Consultation(collection, cfg, phrases)
    advice = consultation.ask(cfg.tiling and Tiling(**cfg.tiling), budget, columns)
    known = [c for c, own in advice.guesses.items() if _agrees(own, c, advice.photos, cfg)]
    if unknown := [names[column] for column in columns if column not in known]:
        collection.notes.append(
            f'The name did not help with {quoted(unknown)}. If it is no plain English, describe '
            'the thing: --classes "NAME: what it looks like".'
        )
    if not known:
        return None
    advice = Advice(advice.photos, {column: advice.guesses[column] for column in known})
    if may_rescale and not any(photo.boxes for photo in collection.photos):
        usual = Description.of(cfg).tokens
        set_scale(cfg, advice.as_boxed())
        sides = [np.sqrt(np.prod(photo_size(photo.path))) for photo in advice.photos]
        is_large = np.median(sides) > 2 * consultation.teacher.side
        # In a whole photo it misses the smallest things, and so takes the rest for the smallest.
        if is_large and (cfg.tiling or Description.of(cfg).tokens > usual):
            set_scale(cfg, consultation.ask(_CLOSER_TILES, _CLOSER_VIEWS, known).as_boxed())
        if cfg.tiling:
            advice = consultation.ask(Tiling(**cfg.tiling), budget, known)
    return advice
