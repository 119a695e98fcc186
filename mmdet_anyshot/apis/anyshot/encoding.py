"""Decoding each photo of a fit once, and putting its tokens in the store."""

from collections.abc import Callable, Container
from pathlib import Path

import numpy as np
from mmengine.config import Config
from PIL import Image

from mmdet_anyshot.apis.anyshot.parallel import map_photos
from mmdet_anyshot.apis.anyshot.ranks import ALONE, Ranks
from mmdet_anyshot.apis.anyshot.zooms import zoomed_views, zooms_per_photo
from mmdet_anyshot.collection.collection import Collection, LabelledPhoto
from mmdet_anyshot.collection.labels import ABSENT, UNKNOWN
from mmdet_anyshot.datasets.collection_dataset import EncodedPhoto
from mmdet_anyshot.engine.saved_model import Description
from mmdet_anyshot.features.encoded import EncodedView
from mmdet_anyshot.features.encoder import Encoder
from mmdet_anyshot.features.views import Size, View

type Planned = list[tuple[View, int]]  # each with its number of tokens


def planned_views(
    collection: Collection, cfg: Config, taught: Container[str]
) -> tuple[dict[str, LabelledPhoto], Callable[[str, Size], tuple[Planned, Planned]]]:
    """The photos to encode, and what gives a photo's views and its zooms.

    A photo of which nothing is known is left out, unless it is among those that are ``taught``.
    """
    photos = {p.name: p for p in collection.photos if p.name in taught or (p.tags != UNKNOWN).any()}
    description, settings = Description.of(cfg), cfg.fit.zooms
    # Tiles overlap, and so show each object in several places already.
    count = 0 if cfg.tiling else zooms_per_photo(collection.photos, settings, cfg.fit.effort)

    def plan(name: str, size: Size) -> tuple[Planned, Planned]:
        own, views = photos[name], description.views(size)
        # A tag does not say in which tile its class is, so such tiles could teach nothing.
        if not (own.boxes or name in taught or ABSENT in own.tags):
            views = views[:1]
        zooms = zoomed_views(own, size, description.tokens, count, settings)
        return [(view, description.tokens) for view in views], list(zooms)

    return photos, plan


def encode_photos(
    collection: Collection,
    encoder: Encoder,
    cfg: Config,
    pictures: Path,
    ranks: Ranks = ALONE,
    taught: Container[str] = (),
) -> list[EncodedPhoto]:
    """At the scale of ``cfg``. Unreadable photos go into the collection's ``problems``."""
    labelled, plan = planned_views(collection, cfg, taught)
    paths, pixels = {name: p.path for name, p in labelled.items()}, Description.of(cfg).pixels
    pictures.mkdir(exist_ok=True)

    def encode(name: str, image: Image.Image, size: Size) -> tuple:
        path = str(paths[name])
        return name, *(
            [EncodedView.of(path, pixels, *one, image, encoder, pictures) for one in some]
            for some in plan(name, size)
        )

    encoded: dict[str, EncodedPhoto] = {}
    for name, seen, zooms in map_photos(
        encode, paths, pixels, collection.problems, 'Reading photos', ranks
    ):
        own = labelled[name]
        # A photo that lies in two class folders shows both classes.
        first = encoded.setdefault(
            seen[0].fingerprint if collection.by_folder else name,
            EncodedPhoto(name, own.tags, [], seen, own.complete, own.video, zooms=zooms),
        )
        first.copies += [name] * (name != first.name)
        first.tags = np.maximum(first.tags, own.tags)
        first.boxes = list(dict.fromkeys(first.boxes + own.boxes))
    return list(encoded.values())
