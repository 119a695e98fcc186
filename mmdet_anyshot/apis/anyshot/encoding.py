"""Decoding each photo of a fit once, and putting its tokens in the store."""

from collections.abc import Container
from pathlib import Path

import numpy as np
from PIL import Image

from mmdet_anyshot.apis.anyshot.parallel import map_photos
from mmdet_anyshot.apis.anyshot.ranks import ALONE, Ranks
from mmdet_anyshot.collection.collection import Collection
from mmdet_anyshot.collection.labels import ABSENT, UNKNOWN
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.features.encoded import EncodedView
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.features.views import Size


def encode_photos(
    collection: Collection,
    encoder: Encoder,
    description: Description,
    pictures: Path,
    ranks: Ranks = ALONE,
    taught: Container[str] = (),
) -> list[EncodedPhoto]:
    """At the scale of ``description``. Unreadable photos go into the collection's ``problems``.

    A photo of which nothing is known is left out, unless it is among those that are ``taught``.
    """
    labelled = {photo.name: photo for photo in collection.photos}
    paths = {n: p.path for n, p in labelled.items() if n in taught or (p.tags != UNKNOWN).any()}
    pixels = description.pixels
    pictures.mkdir(exist_ok=True)

    def encode(name: str, image: Image.Image, size: Size) -> tuple[str, list[EncodedView]]:
        own, views = labelled[name], description.views(size)
        # A tag does not say in which tile its class is, so such tiles could teach nothing.
        if not (own.boxes or name in taught or ABSENT in own.tags):
            views = views[:1]
        return name, [
            EncodedView.of(
                str(own.path), pixels, view, description.tokens, image, encoder, pictures
            )
            for view in views
        ]

    encoded: dict[str, EncodedPhoto] = {}
    for name, seen in map_photos(
        encode, paths, pixels, collection.problems, 'Reading photos', ranks
    ):
        own = labelled[name]
        # A photo that lies in two class folders shows both classes.
        first = encoded.setdefault(
            seen[0].fingerprint if collection.by_folder else name,
            EncodedPhoto(name, own.tags, [], seen, own.complete, own.video),
        )
        first.copies += [name] * (name != first.name)
        first.tags = np.maximum(first.tags, own.tags)
        first.boxes = list(dict.fromkeys(first.boxes + own.boxes))
    return list(encoded.values())
