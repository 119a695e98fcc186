"""The guard in front of every writer: an output replaces only what we wrote, and never an input."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from mmdet_anyshot.collection.records import Records, file_digest, recording
from mmdet_anyshot.engine.saved_model import DESCRIPTION, SHIPPED_BASE, WEIGHTS
from mmdet_anyshot.errors import AnyShotError

type Inputs = Iterable[str | Path | None]

_EXPORT_FACTS = {'classes', 'tokens', 'patch_size'}
_OF_TRAINING = ('run.json', 'last_checkpoint', '*.pth')


def checked_output(
    place: str | Path, *, folder: bool, overwrite: bool, suffix: str | None = None
) -> Path:
    """The place, if such an output can go there. Its files still need ``check_replaced``."""
    path = Path(place).expanduser().resolve()
    if path.exists() and path.is_dir() != folder:
        wanted, found = ('folder', 'file') if folder else ('file', 'folder')
        raise AnyShotError(f'{place} is a {found}, and the output is a {wanted}. Use another name.')
    if suffix and Path(place).suffix.lower() != suffix:
        raise AnyShotError(f'{place} would hold {suffix[1:].upper()}. End its name in {suffix}.')
    if not overwrite and (any(path.iterdir()) if path.is_dir() else path.exists()):
        raise AnyShotError(f'{place} exists already. Use another name, or --overwrite.')
    existing = path if path.is_dir() else next(up for up in path.parents if up.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AnyShotError(f'Nothing can be written in {existing}. Use another place than {place}.')
    return path


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same through links, and in any case of a name that the disk takes for the same."""
    try:
        status = Path(path).expanduser().stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def check_replaced(
    targets: Iterable[Path], is_ours: Callable[[Path], bool], inputs: Inputs
) -> None:
    """Refuse unless each target is new, or just as we wrote it and no input."""
    if not (existing := [path for path in targets if os.path.lexists(path)]):
        return
    read = {_identity(path) for path in inputs if path} - {None}
    for path in existing:
        if _identity(path) in read:
            raise AnyShotError(f'That would overwrite {path}, an input. Write to another place.')
    if theirs := [path for path in existing if not (path.exists() and is_ours(path))]:
        more = f' and {len(theirs) - 1} more' if theirs[1:] else ''
        raise AnyShotError(
            f'That would overwrite {theirs[0]}{more}, which anyshot did not write or which has '
            'been changed since. Write to another place, or delete what you no longer need.'
        )


class WholeFile:
    """An output that is written as ``part``, and gets its own name once it is complete."""

    def __init__(
        self,
        place: str | Path,
        suffix: str,
        overwrite: bool,
        is_unrecorded: Callable[[Path], bool] = lambda path: False,
    ) -> None:
        self.path = checked_output(place, folder=False, overwrite=overwrite, suffix=suffix)
        self._is_unrecorded = is_unrecorded
        # FFmpeg tells the container by the suffix.
        self.part = self.path.with_name(f'{self.path.name}.part{suffix * (suffix == ".mp4")}')

    def check(self, inputs: Inputs = ()) -> None:
        with Records() as records:
            check_replaced(
                [self.path], lambda p: records.is_unchanged(p) or self._is_unrecorded(p), inputs
            )

    def finish(self, run: str) -> None:
        self.check()  # a person may have been at work meanwhile
        with recording(self.path.parent, {self.path: file_digest(self.part)}, run):
            self.part.replace(self.path)


def _is_fitted_model(folder: Path) -> bool:
    try:
        content = json.loads((folder / DESCRIPTION).read_bytes())
        is_described = {'format_version', 'pipeline'} <= content.keys() and content['model']['type']
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return False
    is_training = any(any(folder.glob(pattern)) for pattern in _OF_TRAINING)
    return bool(is_described) and (folder / WEIGHTS).is_file() and not is_training


def checked_model_folder(out: str | Path, *, overwrite: bool, inputs: Inputs) -> Path:
    """``inputs`` are the photos' folder, the label files and the folder of the base."""
    folder = checked_output(out, folder=True, overwrite=overwrite)
    if folder.exists() and any(folder.iterdir()):
        if not _is_fitted_model(folder):
            raise AnyShotError(
                f'{out} holds other things than a model that `anyshot fit` saved. Use another name.'
            )
        places = [Path(place).expanduser().resolve() for place in inputs if place]
        # The folder is replaced whole, so no input may lie within it either.
        within = [up for place in places for up in place.parents]
        check_replaced([folder], _is_fitted_model, [SHIPPED_BASE, *places, *within])
    return folder


def _is_export(path: Path) -> bool:
    import onnx  # slow to import, and no other command needs it
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(path, format='protobuf', load_external_data=False)
    except DecodeError:
        return False
    return {fact.key for fact in graph.metadata_props} >= _EXPORT_FACTS


def checked_onnx_file(out: str | Path, *, overwrite: bool) -> Path:
    path = checked_output(out, folder=False, overwrite=overwrite, suffix='.onnx')
    check_replaced([path], _is_export, ())
    return path
