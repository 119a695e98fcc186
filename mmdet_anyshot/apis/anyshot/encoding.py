"""Decoding each photo of a fit once, and putting its tokens in the store."""

from pathlib import Path

import numpy as np

from mmdet_anyshot.apis.anyshot.detecting import readable_photos
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.collection.labels import ABSENT
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.features.encoded import EncodedView
from mmdet_anyshot.features.encoder import Encoder


def encode_photos(
    collection: Collection, encoder: Encoder, description: Description, pictures: Path
) -> list[EncodedPhoto]:
    """At the scale of ``description``. Unreadable photos go into the collection's ``problems``."""
    labelled = {photo.name: photo for photo in collection.photos}
    paths, pixels = {name: photo.path for name, photo in labelled.items()}, description.pixels
    pictures.mkdir(exist_ok=True)
    encoded: dict[str, EncodedPhoto] = {}
    for name, image, size in readable_photos(paths, pixels, collection.problems, 'Reading photos'):
        own, views = labelled[name], description.views(size)
        # A tag does not say in which tile its class is, so such tiles could teach nothing.
        if not own.boxes and not (own.tags == ABSENT).any():
            views = views[:1]
        seen = [
            EncodedView.of(str(own.path), pixels, view, description.tokens, image, encoder, pictures)
            for view in views
        ]
        # A photo that lies in two class folders shows both classes.
        first = encoded.setdefault(
            seen[0].fingerprint if collection.by_folder else name,
            EncodedPhoto(name, own.tags, [], seen, own.complete, own.video),
        )
        first.tags = np.maximum(first.tags, own.tags)
        first.boxes = list(dict.fromkeys(first.boxes + own.boxes))
    return list(encoded.values())
