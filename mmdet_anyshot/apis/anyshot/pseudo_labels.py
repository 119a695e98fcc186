"""From a teacher's guesses to model-labelled boxes and tags, beside those that a person gave."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from mmengine.config import ConfigDict
from torch import Tensor

from mmdet_anyshot.apis.anyshot.teaching import Advice
from mmdet_anyshot.collection.labels import ABSENT, PRESENT, UNKNOWN, Box
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.models.ops.box_pooling import box_means, zoomed

_CORE, _SURROUNDINGS = 0.7, 1.6  # of a box's side


def _looks(photo: EncodedPhoto, boxes: Tensor, encoder: Encoder) -> Tensor:
    """Each box's core, and how that differs from what is around it, in the tile that holds it."""
    windows = torch.tensor([seen.view.window for seen in photo.views])
    margins = ((boxes[:, None] - windows) * torch.tensor([1, 1, -1, -1])).amin(dim=2)
    margins[:, 0] = -1  # the whole view serves where every tile cuts the box
    rows, parts = [], []
    for index in (holders := margins.argmax(dim=1)).unique().tolist():
        seen, own = photo.views[index], (holders == index).nonzero()[:, 0]
        grid = seen.load(encoder).cpu().float().flatten(2)
        cells = torch.from_numpy(
            seen.view.from_photo(boxes[own].numpy(), grid.shape[1::-1])
        ).float()
        core, around = (box_means(grid, zoomed(cells, zoom)) for zoom in (_CORE, _SURROUNDINGS))
        rows.append(own)
        parts.append(torch.cat([core, core - around], dim=1).half())
    return torch.cat(parts)[torch.cat(rows).argsort()]


def _confirmed(advice: Advice, photos: dict[str, EncodedPhoto], encoder: Encoder) -> Advice:
    looks: dict[int, list[Tensor]] = {column: [] for column in advice.guesses}
    for index, photo in enumerate(advice.photos):
        boxes = [own.boxes[own.photos == index] for own in advice.guesses.values()]
        if counts := [*map(len, boxes)] if any(map(len, boxes)) else None:
            parts = _looks(photos[photo.name], torch.cat(boxes), encoder).split(counts)
            for own, part in zip(looks.values(), parts, strict=True):
                own.append(part)
    guesses = {c: own.confirmed(torch.cat(looks[c]).float()) for c, own in advice.guesses.items()}
    return replace(advice, guesses=guesses)


def _with_guesses(
    photo: EncodedPhoto, columns: set[int], sure: Sequence[Box], unsure: Sequence[Box]
) -> EncodedPhoto:
    """A person's word stands: their boxes of a class, their tags, and that a photo is complete."""
    open_columns = set() if photo.complete else columns - {box.label for box in photo.boxes}
    shown = {box.label for box in sure} & open_columns
    tags = photo.tags.copy()
    for column in open_columns - ({box.label for box in unsure} - shown):
        if tags[column] == UNKNOWN:
            tags[column] = PRESENT if column in shown else ABSENT
    added = [*sure, *(box._replace(ignored=True) for box in unsure)]
    return replace(photo, tags=tags, boxes=photo.boxes + [b for b in added if b.label in shown])


def with_pseudo_labels(
    photos: Sequence[EncodedPhoto], advice: Advice, encoder: Encoder, settings: ConfigDict
) -> list[EncodedPhoto]:
    """Sure guesses become boxes, and unsure ones regions that count neither way."""
    by_name = {name: photo for photo in photos for name in (photo.name, *photo.copies)}
    advice = _confirmed(advice, by_name, encoder)
    sure, unsure = advice.boxes(settings.sure), advice.boxes(settings.unsure, settings.sure)
    taught = {
        seen.name: _with_guesses(by_name[seen.name], set(advice.guesses), *boxes)
        for seen, *boxes in zip(advice.photos, sure, unsure, strict=True)
    }
    return [taught.get(photo.name, photo) for photo in photos]
