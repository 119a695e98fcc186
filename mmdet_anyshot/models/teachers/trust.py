"""How far to trust a teacher's guesses, given the tags and how the guessed things look.

Shapes: N guesses over P photos, C classes, D features of a box.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import box_iou

from mmdet_anyshot.collection.labels import ABSENT, PRESENT
from mmdet_anyshot.models.teachers.candidates import inside

_TYPICAL_OF_TAGGED, _TYPICAL_OF_ANY = 0.75, 0.95  # quantiles of the photos' best scores
_SAME_OBJECT_IOU = 0.5
_MIN_CONTRAST = 3  # photos with a class, and without, for tags to test the teacher
_SHAPE_WEIGHT, _NESTED = 4, 0.15
_TINY = 1e-9


@dataclass(frozen=True)
class Guesses:
    """One class's ``boxes`` (N, 4), ``scores`` and ``photos`` (N,), and its ``tags`` (P,).

    ``rivals`` (N,) is the best score that another class has for the same object.
    """

    boxes: Tensor
    scores: Tensor
    rivals: Tensor
    photos: Tensor
    tags: Tensor

    @classmethod
    def of_each_class(cls, found: list[InstanceData], tags: np.ndarray) -> list[Guesses]:
        """``found`` has each photo's guesses, and ``tags`` is (P, C)."""
        rivals = []
        for own, row in zip(found, torch.from_numpy(tags), strict=True):
            same = box_iou(own.bboxes, own.bboxes) > _SAME_OBJECT_IOU
            claims = own.scores * (row[own.labels] != ABSENT) * (own.labels[:, None] != own.labels)
            rivals.append(torch.cat([same * claims, torch.zeros(len(own), 1)], dim=1).amax(dim=1))
        every = InstanceData.cat(found)
        photos = torch.arange(len(found)).repeat_interleave(torch.tensor([*map(len, found)]))
        rivalry, rows = torch.cat(rivals), (every.labels == label for label in range(len(tags.T)))
        return [
            cls(every.bboxes[own], every.scores[own], rivalry[own], photos[own], torch.tensor(said))
            for own, said in zip(rows, tags.T, strict=True)
        ]

    def _bests(self) -> Tensor:
        """(P,): each photo's best score."""
        return torch.zeros(len(self.tags)).scatter_reduce(0, self.photos, self.scores, 'amax')

    @property
    def typical_score(self) -> float:
        """That of a clear object. A teacher's scores mean little across names."""
        if (tagged := self.tags == PRESENT).sum() >= _MIN_CONTRAST:
            return float(self._bests()[tagged].quantile(_TYPICAL_OF_TAGGED))
        return float((self._bests() * (self.tags != ABSENT)).quantile(_TYPICAL_OF_ANY))

    def relative_scores(self) -> Tensor:
        """(N,): 1 for a clear object, and 0 in a photo that lacks the class."""
        return self.scores * (self.tags[self.photos] != ABSENT) / (self.typical_score + _TINY)

    def _unrivalled(self) -> Tensor:
        return (self.scores / (self.rivals + _TINY)).clamp(max=1)

    def tag_auc(self) -> float | None:
        """How often a tagged photo outscores one without the class; None if there are too few.

        A word such as "head" also fits what the user calls "helmet". So guesses that a rival
        wins may be left out, if the tags then agree better.
        """
        shown, lacking = self.tags == PRESENT, self.tags == ABSENT
        if min(shown.sum(), lacking.sum()) < _MIN_CONTRAST:
            return None
        won = replace(self, scores=self.scores * (self.scores > self.rivals))
        bests = torch.stack([self._bests(), won._bests()])
        margins = bests[:, shown, None] - bests[:, None, lacking]
        return float((margins.sign().mean(dim=(1, 2)).max() + 1) / 2)

    def confirmed(self, features: Tensor) -> Guesses:
        """Rescored by how much each guess, with its ``features`` (N, D), looks like the surest.

        A linear classifier cannot learn the teacher's stray mistakes, only what its hits share.
        """
        from sklearn.linear_model import LogisticRegression  # slow to import

        within_photo = self.scores / self._bests()[self.photos]
        prior = (self.relative_scores().clamp(max=1) * within_photo).sqrt() * self._unrivalled()
        log_width, log_height = (self.boxes[:, 2:] - self.boxes[:, :2]).log().T
        shape = _standardised(torch.stack([log_width + log_height, log_width - log_height], 1), 0)
        shape = _SHAPE_WEIGHT * torch.cat([shape, shape.square() - 1], dim=1)
        looks = torch.cat([_standardised(features, None), shape], dim=1) / features.shape[1] ** 0.5
        # Each guess counts as an object by its squared prior, and as none by the rest.
        weights = torch.cat([1 - prior.square(), prior.square()])
        classifier = LogisticRegression(tol=1e-6, max_iter=200).fit(
            looks.repeat(2, 1).numpy(), np.repeat([0, 1], len(looks)), weights.numpy()
        )
        alike = torch.from_numpy(classifier.predict_proba(looks.numpy())[:, 1]).float()
        return replace(self, scores=alike * prior)._without_nesting()

    def _without_nesting(self) -> Guesses:
        """A guess in or around a better one is likely a part or a group, and loses most score."""
        scores = self.scores.clone()
        for photo in self.photos.unique():
            own = (self.photos == photo).nonzero()[:, 0]
            own = own[scores[own].argsort(descending=True)]
            within, demoted = inside(self.boxes[own]).numpy(), np.zeros(len(own), bool)
            for rank, nested in enumerate(np.triu(within | within.T)):
                demoted |= nested & ~demoted[rank]
            scores[own[demoted]] *= _NESTED
        return replace(self, scores=scores)


def _standardised(values: Tensor, dim: int | None) -> Tensor:
    centred = values - values.mean(dim=0)
    return centred / (centred.square().mean(dim=dim).sqrt() + 1e-6)
