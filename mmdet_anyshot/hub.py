"""Pretrained models on Hugging Face, each at a fixed revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from mmdet_anyshot.errors import AnyShotError

# Stored models name these without a revision, so an entry must never change.
REVISIONS = {
    'facebook/dinov2-small': 'ed25f3a31f01632728cabb09d1542f84ab7b0056',
    'facebook/dinov2-base': 'f9e44c814b77203eaa57a6bdbbd535f21ede1415',
    'facebook/detr-resnet-50': '1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b',
    'google/owlvit-base-patch32': 'cbc355fb364588351c5d51c7f74465e8e7ec6f72',
    'sentence-transformers/all-MiniLM-L6-v2': '1110a243fdf4706b3f48f1d95db1a4f5529b4d41',
    'timm/inception_resnet_v2.tf_in1k': '836b07d7d599da247de92f148c7a07fda18afced',
    'timm/resnet18.tv_in1k': 'bbd144b3e5565108aad885f145491d11bc6ce807',
    'timm/resnet50.tv_in1k': '78f3ecfdb38e06d9b8397f662e7ab8fee96026fa',
    'timm/vgg16.tv_in1k': 'b8d8aa2dd860af9233c8c67385a8097fd6c35d3f',
}


@contextmanager
def fetching(model: str) -> Iterator[tuple[str, str | None]]:
    """Yield the name and the revision of a folder, ``owner/model`` or ``owner/model@revision``."""
    name, _, revision = (model, '', '') if Path(model).is_dir() else model.partition('@')
    try:
        yield name, revision or REVISIONS.get(name)
    except (OSError, ValueError) as error:
        raise AnyShotError(
            f'The pretrained model {model!r} is not on this machine, and could not be downloaded. '
            'Check the name, and run `anyshot fetch` (with your config, if you train one) once '
            f'where there is a network. The cause: {error}'
        ) from error


def model_file(model: str, file: str) -> Path:
    """A file of a local model folder or a Hugging Face model. Once fetched, it needs no network."""
    if Path(model).is_dir():
        return Path(model) / file
    with fetching(model) as (name, revision):
        fetched = try_to_load_from_cache(name, file, revision=revision)
        is_here = isinstance(fetched, str)
        return Path(str(fetched) if is_here else hf_hub_download(name, file, revision=revision))


def pinned(model: str) -> str:
    """A name for the very weights that ``model`` gives now, whatever is uploaded later."""
    if model in REVISIONS or '@' in model or Path(model).is_dir():
        return model
    return f'{model}@{model_file(model, "config.json").parent.name}'
