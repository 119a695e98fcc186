"""What the page can ask of its session, as JSON."""

import io
import os
import zipfile
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, current_app, request, send_file

from mmdet_anyshot.apis.anyshot.detector import MIN_SCORE
from mmdet_anyshot.collection.listings import hull, reading
from mmdet_anyshot.collection.photos import read_photo
from mmdet_anyshot.collection.records import digest
from mmdet_anyshot.collection.reviewed import PROVENANCES, TAGS, ReviewedBox
from mmdet_anyshot.review.session import Session
from mmdet_anyshot.review.workspace import Workspace

routes = Blueprint('review', __name__)

_PIXELS = dict(thumbnail=25_000, screen=1_500_000, full=16_000_000)  # at least, if the photo has
_PAGE = 48  # photos of a list


def _session() -> Session:
    return current_app.extensions['session']


def _name(photo: str) -> str:
    return _session().names.get(photo) or abort(404, 'That photo is not in this folder.')


@lru_cache(maxsize=1)
def _counts(workspace: Workspace, revision: int) -> dict[str, Any]:
    photos = [photo for name, photo in workspace.photos.items() if name in workspace.paths]
    boxes = Counter(box.category for photo in photos for box in photo.objects)
    tagged = Counter(c for photo in photos for c, tag in photo.tags.items() if tag == 'present')
    return dict(
        revision=revision,
        complete=sum(map(workspace.is_complete, photos)),
        classes=[
            dict(id=number, boxes=boxes[number], tagged=tagged[number], **category._asdict())
            for number, category in workspace.categories.items()
        ],
    )


@routes.get('/api/status')
def status() -> dict:
    session = _session()
    fits, upcoming = session.fits, session.upcoming
    return _counts(session.workspace, session.workspace.revision) | dict(
        workspace=digest(os.fsencode(session.folder)),
        title=session.images.name,
        folder=str(session.folder),
        photos=len(session.ids),
        frames=bool(session.footage.video_of),
        notes=session.notes,
        min_score=MIN_SCORE,
        guesses=bool(session.guesser.model or session.guesser.pre_labels),
        survey=dict(left=upcoming.left, error=upcoming.error),
        fit=dict(progress=fits.progress, error=fits.error, result=fits.result),
    )


@routes.post('/api/list')
def listed() -> dict:
    """A POST, as the photos that were skipped may be too many for an address."""
    session, asked = _session(), request.get_json()
    workspace, photos = session.workspace, session.workspace.photos
    with reading('The request', 'one for a list of photos'):
        if asked['view'] == 'next':
            skipped = {session.names[key] for key in asked['skipped'] if key in session.names}
            names = session.upcoming.names(session.names.get(asked['current']), skipped)
        elif asked['view'] == 'labelled':
            names = [
                n for n in session.ids if n in photos and (photos[n].objects or photos[n].tags)
            ]
        else:
            names = list(session.ids)
        wanted = asked['search'].casefold()
        names = [name for name in names if wanted in name.casefold()]
        start = asked['page'] * _PAGE
        if asked.get('follow') and (current := session.names.get(asked['current'])) in names:
            start = names.index(current) // _PAGE * _PAGE
        start = max(min(start, (len(names) - 1) // _PAGE * _PAGE), 0)
        shown = names[start : start + _PAGE]
    items = [
        dict(
            id=session.ids[name],
            name=name,
            boxes=len(photos[name].objects) if name in photos else 0,
            complete=name in photos and workspace.is_complete(photos[name]),
        )
        for name in shown
    ]
    around = (
        names[index] if 0 <= index < len(names) else '' for index in (start - 1, start + _PAGE)
    )
    before, after = map(session.ids.get, around)
    return dict(
        items=items, start=start, page=start // _PAGE, total=len(names), before=before, after=after
    )


@routes.get('/api/photos/<photo>')
def labels(photo: str) -> dict:
    found = _session().workspace.photo(name := _name(photo))
    boxes = {key: box._asdict() for key, box in found.boxes.items()}
    return dict(id=photo, name=name, size=found.size, boxes=boxes, tags=found.tags)


def _box(item: Mapping[str, Any]) -> ReviewedBox:
    if item['provenance'] not in PROVENANCES:
        raise ValueError(item['provenance'])
    return ReviewedBox(
        int(item['category']),
        hull([round(float(at), 2) for at in item['corners']]),
        item['provenance'],
        bool(item.get('ignored')),
        tuple(tuple(map(float, part)) for part in item.get('outlines', ()) if hull(part)),
    )


@routes.patch('/api/photos/<photo>')
def edit(photo: str) -> dict:
    asked = request.get_json()
    with reading('The request', 'an edit of boxes and tags'):
        boxes = {key: None if box is None else _box(box) for key, box in asked['boxes'].items()}
        tags = {int(category): tag for category, tag in asked['tags'].items()}
        if odd := set(tags.values()) - {*TAGS, None}:
            raise ValueError(odd)
    _session().workspace.edit(_name(photo), boxes, tags)
    return {}


@routes.get('/api/photos/<photo>/guesses')
def guesses(photo: str) -> list[dict]:
    workspace, name = _session().workspace, _name(photo)
    return _session().guesser.guesses(name, workspace.paths[name], workspace.categories)


@routes.get('/photos/<photo>/<any(thumbnail, screen, full):size>')
def pixels(photo: str, size: str) -> Response:
    """Always decoded here: browsers lack some formats, and must see just what a fit sees."""
    image, _ = read_photo(_session().workspace.paths[_name(photo)], _PIXELS[size])
    image.save(content := io.BytesIO(), 'JPEG', quality=92)
    headers = {'Cache-Control': 'private, max-age=3600'}
    return Response(content.getvalue(), mimetype='image/jpeg', headers=headers)


@routes.post('/api/classes')
@routes.put('/api/classes/<int:number>')
def name_class(number: int | None = None) -> dict:
    with reading('The request', 'the name of a class'):
        text = request.get_json()['text'].strip()
    return dict(id=_session().workspace.name_category(number, text))


@routes.delete('/api/classes/<int:number>')
def remove_class(number: int) -> dict:
    _session().workspace.remove_category(number)
    return {}


@routes.post('/api/classes/<int:number>/restore')
def restore_class(number: int) -> dict:
    _session().workspace.restore_category(number)
    return {}


@routes.post('/api/fit')
def start_fit() -> dict:
    _session().fits.start()
    return {}


@routes.delete('/api/fit')
def stop_fit() -> dict:
    _session().fits.stop()
    return {}


def _download(content: io.BytesIO, name: str) -> Response:
    content.seek(0)
    return send_file(content, as_attachment=True, download_name=name)


def _archive(files: Mapping[str, Path], name: str) -> Response:
    with zipfile.ZipFile(content := io.BytesIO(), 'w') as archive:
        for inner, path in files.items():
            archive.write(path, inner)
    return _download(content, name)


@routes.get('/download/labels')
def download_labels() -> Response:
    file = _session().workspace.file  # read at once, as Windows replaces no file that is open
    return _download(io.BytesIO(file.read_bytes()), file.name)


@routes.get('/download/model')
def download_model() -> Response:
    if not (fits := _session().fits).result:
        abort(404, 'There is no model yet. Fit one first.')
    files = (path for path in sorted(fits.model.rglob('*')) if path.is_file())
    return _archive({p.relative_to(fits.model.parent).as_posix(): p for p in files}, 'model.zip')


@routes.get('/download/frames')
def download_frames() -> Response:
    """The labelled frames of videos, which another tool needs beside the labels."""
    footage, labelled = _session().footage, _session().workspace.photos
    return _archive({n: footage.photos[n] for n in footage.video_of if n in labelled}, 'frames.zip')
