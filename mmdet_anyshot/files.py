"""Finding model files, and writing files so that a crash never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` once the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f'.{uuid.uuid4().hex}.partial')
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def model_file(model: str, name: str) -> Path:
    """A file of a local model folder or a Hugging Face model. Once fetched, it needs no network."""
    if Path(model).is_dir():
        return Path(model) / name
    fetched = try_to_load_from_cache(model, name)
    return Path(fetched if isinstance(fetched, str) else hf_hub_download(model, name))
