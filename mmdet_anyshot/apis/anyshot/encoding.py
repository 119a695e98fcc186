"""Decoding each photo of a fit once, and putting its tokens in the store."""

from pathlib import Path

import numpy as np

from mmdet_anyshot.apis.anyshot.detecting import readable_photos
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.features.encoded import EncodedView
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.features.views import View

_THUMBNAIL = (360, 360)


def encode_photos(
    collection: Collection, encoder: Encoder, tokens: int, thumbnails: Path
) -> list[EncodedPhoto]:
    """Unreadable photos go into the collection's ``problems``."""
    labelled = {photo.name: photo for photo in collection.photos}
    paths = {name: photo.path for name, photo in labelled.items()}
    min_pixels = tokens * encoder.settings['patch_size'] ** 2
    thumbnails.mkdir(exist_ok=True)
    encoded: dict[str, EncodedPhoto] = {}
    for name, image, size in readable_photos(
        paths, min_pixels, collection.problems, 'Reading photos'
    ):
        whole = EncodedView.of(
            str(paths[name]), min_pixels, View.whole(size), tokens, image, encoder
        )
        own, thumbnail = labelled[name], thumbnails / f'{len(encoded)}.jpg'
        image.thumbnail(_THUMBNAIL)
        image.save(thumbnail, quality=90)
        # A photo that lies in two class folders shows both classes.
        first = encoded.setdefault(
            whole.fingerprint if collection.by_folder else name,
            EncodedPhoto(name, own.tags, [], [whole], thumbnail),
        )
        first.tags = np.maximum(first.tags, own.tags)
        first.boxes = list(dict.fromkeys(first.boxes + own.boxes))
    return list(encoded.values())
