"""Digests of files' contents, and of the files that a config names."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmdet_anyshot.features.store import default_cache_root
from mmdet_anyshot.files import atomic_path

_MIN_REMEMBERED_BYTES = 32 * 2**20
_NEVER_PATHS = ('type', 'split')


def _sha256(path: Path) -> str:
    with path.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()


def file_digest(path: Path) -> str | None:
    """None if there is no such file. A large one is read again only once it has been touched."""
    if not path.is_file():
        return None
    stat = path.stat()
    if stat.st_size < _MIN_REMEMBERED_BYTES:
        return _sha256(path)
    version = repr((str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    note = default_cache_root() / 'digests' / hashlib.sha256(version.encode()).hexdigest()
    if os.path.isfile(note):
        return note.read_text()
    digest = _sha256(path)
    with suppress(OSError), atomic_path(note) as scratch:  # a read-only cache only costs time
        scratch.write_text(digest)
    return digest


def _files_at(text: str, node: Mapping) -> list[Path]:
    place = os.path.expanduser(os.path.join(node.get('data_root') or '', text))
    if os.path.isfile(place):
        return [Path(place)]
    # The folder of a Hugging Face model. Other folders hold photos, whose pixels are not covered.
    if text and os.path.isfile(os.path.join(place, 'config.json')):
        pattern = os.path.join(glob.escape(place), '**')
    elif '{' in text:
        pattern = re.sub(r'\{\w+\}', '*', glob.escape(place).replace('{k}', str(node.get('shots'))))
    else:
        return []
    return [Path(path) for path in sorted(glob.glob(pattern, recursive=True))]


def named_files(node: Mapping) -> Iterator[Path]:
    """Whatever a config node's own strings name: files, model folders and patterns of files."""
    for key in sorted(node.keys() - {*_NEVER_PATHS, 'data_root'}, key=str):
        values: Any = node[key]
        for value in values if isinstance(values, list | tuple) else [values]:
            if isinstance(value, str | os.PathLike):
                yield from _files_at(os.fspath(value), node)
