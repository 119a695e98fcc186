"""Boxes from any of the formats that labelling tools save, each on its own photo."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from operator import mul
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, get_args

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.coco import read_coco
from mmdet_anyshot.collection.labelme import is_labelme, read_labelme
from mmdet_anyshot.collection.labels import Box, Labels
from mmdet_anyshot.collection.listings import Listing, Shape, reading
from mmdet_anyshot.collection.pairing import Mention, PhotoIndex, part_named
from mmdet_anyshot.collection.photos import SUFFIXES, UnreadablePhoto, files_in, photo_size
from mmdet_anyshot.collection.provenance import Provenance, trace
from mmdet_anyshot.collection.reviewed import MODEL_LABELLED, keep_statements
from mmdet_anyshot.collection.voc import read_voc
from mmdet_anyshot.collection.yolo import CLASSES_FILE, holds_rows, read_yolo
from mmdet_anyshot.errors import AnyShotError

Unlabelled = Literal['empty', 'unknown']  # what a photo without a label shows


def _json(path: Path) -> Any:
    with reading(path, 'COCO or Labelme JSON'):
        return json.loads(path.read_bytes())


def _listings(place: Path, index: PhotoIndex, labels: Labels) -> tuple[str, list[Listing], bool]:
    """The format, what its files say, and whether they are laid out as a YOLO data set."""
    folder = place if place.is_dir() else place.parent
    files = files_in(place, {'.json', '.xml', '.txt'}) if place.is_dir() else [place]
    stems = {path: path.relative_to(folder).with_suffix('').as_posix() for path in files}
    xml, txt, jsons = (
        [p for p in files if p.suffix.lower() == s] for s in ('.xml', '.txt', '.json')
    )
    yolo = {
        path: stems[path]
        for path in txt
        if holds_rows(path) or (path.name.lower() != CLASSES_FILE and index.knows(stems[path]))
    }
    if not any(index.knows(stem) or path.stat().st_size for path, stem in yolo.items()):
        yolo = {}
    labelme, coco = [], {}
    for path in jsons:
        if is_labelme(content := _json(path)):
            labelme.append(read_labelme(path, stems[path], content))
        elif isinstance(content, dict) and 'annotations' in content:
            coco[path] = content
    kinds = [kind for kind, own in dict(VOC=xml, YOLO=yolo, Labelme=labelme).items() if own]
    if len(kinds) > 1:
        raise AnyShotError(
            f'{place} holds both {kinds[0]} and {kinds[1]} boxes. Give a folder with one kind.'
        )
    if kinds:
        labels.note(f'Not read, as the folder has {kinds[0]} boxes', map(str, coco), 'COCO files')
        if yolo:
            return 'YOLO', *read_yolo(yolo, folder)
        return kinds[0], labelme or [read_voc(path, stems[path]) for path in xml], False
    if len(paths := list(coco) or jsons) > 1:
        raise AnyShotError(f'{place} holds {quoted(map(str, paths), 3)}. Give one COCO file.')
    return 'COCO', read_coco(paths[0], coco.get(paths[0])) if paths else [], False


def _mention(listing: Listing, part: str | None) -> Mention:
    """A stated name goes stale when files are renamed, so the label file's own comes first."""
    name, stated = listing.listed, PureWindowsPath(listing.stated_name)
    if stated.suffix.lower() in SUFFIXES and name.rpartition('/')[2] == stated.stem:
        name += stated.suffix
    part = part or part_named([listing.stated_folder])
    return Mention(name, str(listing.file), part, stated.name)


def _in_pixels(
    listing: Listing, photo: str, size: tuple[int, int], skipped: list[str]
) -> list[Shape]:
    if all(listing.size) and listing.size != size:
        raise AnyShotError(
            f'{listing.file} was drawn on {listing.size[0]:g} x {listing.size[1]:g} pixels, but '
            f'{photo} shows as {size[0]} x {size[1]}. Boxes must refer to the photo as displayed: '
            'it may have been resized, or labelled without its EXIF rotation.'
        )
    shapes = []
    for shape in listing.shapes:
        left, top, right, bottom = (
            min(max(at * side if listing.rounding else at, 0), side)
            for at, side in zip(shape.corners, size * 2, strict=True)
        )
        if left == right or top == bottom:
            skipped.append(shape.place)
        else:
            units = cycle(size if listing.rounding else (1, 1))
            outlines = tuple(tuple(map(mul, outline, units)) for outline in shape.outlines)
            shapes.append(shape._replace(corners=(left, top, right, bottom), outlines=outlines))
    return shapes


def _by_photo(
    listings: Sequence[Listing], index: PhotoIndex, labels: Labels, own_files: bool
) -> dict[str, Listing]:
    parts = {folder: index.part_of(folder) for folder in {own.file.parent for own in listings}}
    mentions = [_mention(listing, parts[listing.file.parent]) for listing in listings]
    found: dict[str, Listing] = {}
    skipped: list[str] = []
    for listing, photo in zip(listings, index.pair(mentions, labels, own_files), strict=True):
        if photo is None:
            continue
        try:
            size = photo_size(index.photos[photo])
        except UnreadablePhoto as error:
            labels.problems[photo] = str(error)
            continue
        shapes = _in_pixels(listing, photo, size, skipped)
        if shapes or not listing.shapes:  # boxes that are all lost do not say that nothing is there
            found.setdefault(photo, replace(listing, size=size, shapes=[])).shapes += shapes
        else:
            labels.without_area.add(photo)
    labels.skipped_boxes += skipped
    labels.note('Left out, as they have no area within their photo', skipped, 'boxes')
    return found


def _meaning_of_no_file(
    missing: Sequence[str],
    found: Mapping[str, Listing],
    labels: Labels,
    *,
    is_data_set: bool,
    for_scoring: bool,
) -> Unlabelled | None:
    """YOLO's trainers need no file for a photo of nothing. None if it could be either."""
    if any(map(labels.present.get, missing)):
        return 'unknown'
    has_empty_files = not all(listing.shapes for listing in found.values())
    seems_finished = len(missing) <= len(found) and not has_empty_files
    if is_data_set:
        return 'empty' if seems_finished and not labels.problems else None
    # Left out, a photo of nothing teaches a fit no wrong, but hides false alarms from a score.
    return None if seems_finished and for_scoring else 'unknown'


def _keep(
    found: Mapping[str, Listing], provenance: Provenance, labels: Labels, checked: bool
) -> None:
    unedited = [photo for photo in found if photo in provenance.unedited]
    for photo, listing in found.items():
        if checked or photo not in provenance.unedited:
            guessed = provenance.model_labelled.get(photo, ())
            boxes = (
                Box(
                    labels.label(shape.name, shape.place),
                    shape.corners,
                    shape.ignored,
                    i in guessed or shape.provenance == MODEL_LABELLED,
                    shape.outlines,
                )
                for i, shape in enumerate(listing.shapes)
            )
            labels.boxes[photo] = list(dict.fromkeys(boxes))
        else:
            labels.guessed[photo] = listing.shapes
    labels.emptied = provenance.emptied
    if checked:
        labels.note('Model-labelled and unedited, but taken as checked', unedited)
    else:
        count = sum(len(found[photo].shapes) for photo in unedited)
        advice = f'Their {count} boxes are not used. If you did check them all, add --checked.'
        labels.note("Unedited, so still a model's guesses", unedited, advice=advice)


def read_boxes(
    place: Path,
    photos: Mapping[str, Path],
    labels: Labels,
    *,
    checked: bool = False,
    unlabelled: Unlabelled | None = None,
    for_scoring: bool = False,
) -> None:
    """A COCO file, or a folder with a VOC, YOLO or Labelme file for each photo."""
    if unlabelled not in (None, *get_args(Unlabelled)):
        raise AnyShotError(f'--unlabelled is one of {quoted(get_args(Unlabelled))}.')
    if not place.exists():
        raise AnyShotError(f'{place} does not exist. Give a COCO file, or a folder of box files.')
    index = PhotoIndex(photos)
    kind, listings, is_data_set = _listings(place, index, labels)
    if not (found := _by_photo(listings, index, labels, own_files=kind != 'COCO')):
        cause = next(iter(labels.problems.values()), ' '.join(labels.notes))
        raise AnyShotError(
            f'{place} has no COCO, VOC, YOLO or Labelme boxes for these photos, such as '
            f'{next(iter(photos))!r}. {cause}'
        )
    # In the review page's file a person has accepted each guess that is left.
    reviewed = {photo: own for photo, own in found.items() if own.reviewed is not None}
    provenance = trace({p: own for p, own in found.items() if p not in reviewed}, photos)
    _keep(found, provenance, labels, checked)
    keep_statements(reviewed, labels, for_scoring=for_scoring)
    parts = {index.parts[photo] for photo in found}
    listed = found.keys() | labels.problems.keys() | labels.without_area
    missing = [photo for photo in photos if photo not in listed and index.parts[photo] in parts]
    if (
        missing
        and kind == 'YOLO'
        and not unlabelled
        and not any(provenance.model_labelled.values())
    ):
        unlabelled = _meaning_of_no_file(
            missing, found, labels, is_data_set=is_data_set, for_scoring=for_scoring
        )
        if unlabelled is None:
            raise AnyShotError(
                f'{place} has no file for {len(missing)} of the photos ({quoted(missing, 3)}). If '
                'they show nothing, add --unlabelled empty; if they are not labelled yet, '
                '--unlabelled unknown.'
            )
    if unlabelled == 'empty':
        labels.boxes.update((photo, []) for photo in missing)
        advice = 'If they are not labelled yet, use --unlabelled unknown.'
        labels.note('Taken to show nothing, as they have no label', missing, advice=advice)
    elif kind == 'YOLO':
        advice = 'If they show nothing, use --unlabelled empty.'
        labels.note('Taken as not boxed yet, as they have no label file', missing, advice=advice)
