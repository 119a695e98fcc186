"""Refusing, before any work is done, to write over what a user has."""

import os
from pathlib import Path

from mmdet_anyshot.errors import AnyShotError


def checked_output(place: str | Path, *, folder: bool, overwrite: bool) -> Path:
    path = Path(place).expanduser().resolve()
    if path.exists() and path.is_dir() != folder:
        wanted, found = ('folder', 'file') if folder else ('file', 'folder')
        raise AnyShotError(f'{place} is a {found}, and the output is a {wanted}. Use another name.')
    if not overwrite and (any(path.iterdir()) if path.is_dir() else path.exists()):
        raise AnyShotError(f'{place} exists already. Use another name, or --overwrite.')
    existing = next(parent for parent in path.parents if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AnyShotError(f'Nothing can be written in {existing}. Use another place than {place}.')
    return path
