"""Telling our own unedited guesses from the boxes that a person drew or checked."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmdet_anyshot.classes.names import name_key
from mmdet_anyshot.collection.listings import Corners, Listing, hull
from mmdet_anyshot.collection.records import Guess, Records

_ONE_DECIMAL = 0.11  # pixels that a side moves when a corner and a size are each so rounded
_BOXES_BEYOND_CHANCE = 3
_SHARE_BEYOND_CHANCE = 0.1  # of a run's photos
_SCORE_ROUNDING = 0.006


@dataclass
class Provenance:
    """Where the boxes of a set of labels come from.

    Attributes:
        unedited: The photos whose boxes, or lack of any, are just a model's guess.
        emptied: The photos from which a person deleted all guesses.
        model_labelled: For each photo, which of its boxes are still as a model put them.
    """

    unedited: set[str] = field(default_factory=set)
    emptied: set[str] = field(default_factory=set)
    model_labelled: dict[str, set[int]] = field(default_factory=dict)


class _Match(NamedTuple):
    kept: set[int]  # the boxes that are a guess
    unedited: bool
    certain: bool  # no person's own boxes would be so alike


def _forms(guesses: Sequence[Guess]) -> Iterator[list[tuple[str, Corners]]]:
    """An outlined object comes back as its box, as one outline, or as a shape for each part."""
    yield [(guess.name, guess.box) for guess in guesses]
    if any(guess.parts for guess in guesses):
        parts = [(guess.name, guess.parts or [guess.box]) for guess in guesses]
        yield [(name, hull([at for box in boxes for at in box])) for name, boxes in parts]
        yield [(name, box) for name, boxes in parts for box in boxes]


def _match(listing: Listing, form: Sequence[tuple[str, Corners]]) -> _Match:
    """Rounding and counting from 1 move all sides alike, to within a step. An edit does not."""
    boxes = np.array([shape.corners for shape in listing.shapes])
    guessed, sides = np.array([box for _, box in form]), np.tile(listing.size, 2)
    slack = (listing.rounding or 0) * sides + _ONE_DECIMAL
    in_whole_pixels = (abs(boxes - boxes.round()) <= slack).all()
    # Right and bottom are rounded twice where a file keeps a corner and a size.
    reach, steps = (2, (1, 2)) if in_whole_pixels else (1.5, (0.5, 0.5))
    names = np.array(['' if shape.ignored else name_key(shape.name) for shape in listing.shapes])
    distances = (abs(boxes[:, None] - guessed) - slack).max(axis=2)
    distances[names[:, None] != np.array([name_key(name) for name, _ in form])] = np.inf
    near, nearest = distances <= reach, guessed[distances.argmin(axis=1)]
    kept, shifts = near.any(axis=1), boxes - nearest
    may_vanish = (guessed[:, 2:] - guessed[:, :2] <= reach + slack[:2]).any(axis=1)
    unclipped = (nearest > reach) & (nearest < sides - reach)
    lowest = np.where(unclipped, shifts + slack, np.inf).reshape(-1, 2, 2).min(axis=(0, 2))
    highest = np.where(unclipped, shifts - slack, -np.inf).reshape(-1, 2, 2).max(axis=(0, 2))
    unedited = bool(
        kept.all() and (near.any(axis=0) | may_vanish).all() and (highest - lowest <= steps).all()
    )
    exact = (kept & unclipped.any(axis=1) & (abs(shifts) <= _ONE_DECIMAL).all(axis=1)).any()
    certain = exact or (unedited and len(boxes) >= _BOXES_BEYOND_CHANCE)
    return _Match(set(np.flatnonzero(kept).tolist()), unedited, bool(certain))


def _has_only_unrecorded_scores(listing: Listing, recorded: Sequence[float]) -> bool:
    """Without a record, a score is all that shows a guess; a box that a person adds has none."""
    scores = [shape.score for shape in listing.shapes if shape.score is not None]
    return (
        0 < len(scores) == len(listing.shapes)
        and not (np.abs(np.subtract.outer(scores, recorded)) <= _SCORE_ROUNDING).any()
    )


def trace(listings: Mapping[str, Listing], photos: Mapping[str, Path]) -> Provenance:
    """``listings`` are in pixels, and have the sizes of their photos."""
    found, alike = Provenance(), []
    boxed_by: dict[str, set[str]] = {}
    empty_in: dict[str, set[str]] = {}
    by_scores = set()
    with Records() as records:
        near = records.near(listing.file for listing in listings.values())
        is_unchanged, history = cache(records.is_unchanged), cache(records.history)
        for photo, listing in listings.items():
            runs = records.guesses(near, photos[photo], [*map(int, listing.size)])
            boxed_by[photo] = {run for run, guesses in runs if guesses}
            empty_in[photo] = {run for run, guesses in runs if not guesses}
            own = [
                (photo, run, _match(listing, form))
                for run, guesses in runs
                if guesses and listing.shapes
                for form in _forms(guesses)
            ]
            alike += own
            if is_unchanged(listing.file):
                found.unedited.add(photo)
            elif not any(match.kept for *_, match in own) and _has_only_unrecorded_scores(
                listing, [guess.score for _, guesses in runs for guess in guesses]
            ):
                by_scores.add(photo)
        writers = {photo: set(history(listings[photo].file).values()) for photo in listings}

    # A good model also meets a person's own box now and then, and finds nothing where nothing is.
    # So a match counts only for the runs that these labels are seen to come from.
    seen = Counter(run for runs in boxed_by.values() for run in runs)
    met = Counter(run for _, run in {(photo, run) for photo, run, like in alike if like.unedited})
    sources = {run for run, count in met.items() if count >= _SHARE_BEYOND_CHANCE * seen[run]}
    sources.update((run for _, run, like in alike if like.certain), *writers.values())
    for photo, run, match in alike:
        if run in sources:
            found.model_labelled.setdefault(photo, set()).update(match.kept)
            if match.unedited:
                found.unedited.add(photo)
    by_scores = {photo for photo in by_scores if not (boxed_by[photo] | empty_in[photo]) & sources}
    has_scores = any(shape.score for listing in listings.values() for shape in listing.shapes)
    for photo, listing in listings.items():
        origins = writers[photo] or sources
        if not (boxed_by[photo] or empty_in[photo]) and listing.signed and not has_scores:
            by_scores.add(photo)  # nothing is left to tell an edit by
        elif not listing.shapes:
            if empty_in[photo] & origins:
                found.unedited.add(photo)
            elif boxed_by[photo] & origins:
                found.emptied.add(photo)
            elif by_scores or listing.signed:
                found.unedited.add(photo)
    found.unedited |= by_scores
    found.emptied -= found.unedited
    for photo in found.unedited:
        found.model_labelled[photo] = set(range(len(listings[photo].shapes)))
    return found
