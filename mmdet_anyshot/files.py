"""Finding and reading files, and writing them so that a crash never leaves half of one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmdet_anyshot.errors import AnyShotError

PARTIAL_FILES = '.*.partial'  # what a kill leaves of an ``atomic_path``


def cache_folder(usual: str) -> Path:
    """``$ANYSHOT_CACHE``, if the user has set it."""
    return Path(os.environ.get('ANYSHOT_CACHE') or usual).expanduser()


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` once the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f'.{uuid.uuid4().hex}.partial')
    try:
        yield scratch
        os.replace(scratch, path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: str | Path, content: object) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2))


def read_text(path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding='utf-8-sig')
    except UnicodeError as error:
        raise AnyShotError(f'{path} is not UTF-8 text. Save it again as UTF-8.') from error


def text_lines(path: str | Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    lines = read_text(path).splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, start=1) if line.strip()]
