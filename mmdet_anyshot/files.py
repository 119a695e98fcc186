"""Finding and reading files, and writing them so that a crash never leaves half of one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from mmdet_anyshot.errors import AnyShotError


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


def write_json(path: str | Path, content: object) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2))


def model_file(model: str, name: str) -> Path:
    """A file of a local model folder or a Hugging Face model. Once fetched, it needs no network."""
    if Path(model).is_dir():
        return Path(model) / name
    fetched = try_to_load_from_cache(model, name)
    return Path(fetched if isinstance(fetched, str) else hf_hub_download(model, name))


def text_lines(path: str | Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    try:
        lines = Path(path).read_text(encoding='utf-8-sig').splitlines()
    except UnicodeError as error:
        raise AnyShotError(f'{path} is not UTF-8 text. Save it again as UTF-8.') from error
    return [(number, line.strip()) for number, line in enumerate(lines, start=1) if line.strip()]
