"""Sources of precomputed proposals, and MMDetection's file of them.

A source maps a photo's path to boxes (N, 4) in its pixels and their scores (N,), best first.
"""

import pickle
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cv2
import mmcv
import numpy as np
import scipy

from mmdet_anyshot.datasets.proposal_files import BOXED_CLASSES, entry_key
from mmdet_anyshot.datasets.source import photo_key
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import atomic_path

type Proposals = tuple[np.ndarray, np.ndarray]
_SEARCH_SIDE = 500  # the method was tuned at this size, and its time grows fast beyond it


def selective_search(photo: str) -> Proposals:
    """Uijlings et al.'s fast mode, by OpenCV. It ranks without scores, so these are 1 / rank."""
    # Another build, installed over the contrib one, leaves `ximgproc` there but empty.
    if not hasattr(getattr(cv2, 'ximgproc', None), 'segmentation'):
        raise AnyShotError(
            "Selective Search is in OpenCV's contrib build: pip uninstall -y opencv-python && "
            'pip install --force-reinstall opencv-contrib-python-headless'
        )
    image = mmcv.imread(photo)
    small = mmcv.imrescale(image, min(1.0, _SEARCH_SIDE / max(image.shape)), interpolation='area')
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(small)
    search.switchToSelectiveSearchFast()
    corners, sizes = np.split(np.reshape(search.process(), (-1, 4)), 2, axis=1)
    zoom = np.tile(np.divide(image.shape[1::-1], small.shape[1::-1]), 2)
    return np.hstack([corners, corners + sizes]) * zoom, 1 / np.arange(1, len(corners) + 1)


def mcg_files(folder: str | Path) -> Callable[[str], Proposals]:
    """MCG's published boxes: a ``.mat`` for each photo, with 1-based rows of y1, x1, y2, x2."""
    files = {photo_key(path.name): path for path in Path(folder).rglob('*.mat')}

    def read(photo: str) -> Proposals:
        path = files.get(photo_key(photo))
        if path is None:
            raise AnyShotError(
                f'{folder} has no .mat file for {photo}. Unpack all MCG archives there.'
            )
        try:
            content = scipy.io.loadmat(path)
            boxes = content['boxes'].astype(float).reshape(-1, 4)[:, [1, 0, 3, 2]] - (1, 1, 0, 0)
            scores = content.get('scores', -np.arange(len(boxes))).astype(float).reshape(len(boxes))
        except (KeyError, ValueError, OSError, scipy.io.matlab.MatReadError) as error:
            raise AnyShotError(
                f"{path} does not hold MCG's boxes ({error!r}). Use its 'boxes' archives."
            ) from error
        order = np.argsort(-scores, kind='stable')
        return boxes[order], scores[order]

    return read


def write_proposals(
    out: Path,
    photos: Iterable[str],
    source: Callable[[str], Proposals],
    most: int,
    boxed_classes: Sequence[str] = (),
) -> None:
    """The pickle that stock datasets read as ``proposal_file``, keyed by folder and file name.

    ``boxed_classes`` are those whose boxes ``source`` learned from.
    """
    content = {}
    for photo in photos:
        boxes, scores = (values[:most].astype(np.float32) for values in source(photo))
        # Stock datasets allow no entry but the photos', so each carries the classes.
        entry = {'bboxes': boxes, 'scores': scores, BOXED_CLASSES: boxed_classes}
        content[str(Path(entry_key(photo)))] = entry
    with atomic_path(out) as scratch:
        scratch.write_bytes(pickle.dumps(content))
