"""The guard in front of the tools' outputs: they replace only files that a tool wrote."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mmdet_anyshot.engine.file_digests import file_digest
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.features.store import default_cache_root


def _receipt(path: Path) -> Path:
    """Named by the content, so that a file which the user has edited is theirs."""
    return default_cache_root() / 'written' / str(file_digest(path))


@contextmanager
def writing(*outputs: Path, inputs: Iterable[str | Path] = ()) -> Iterator[None]:
    """Refuse, before the block's work, to replace an input or anyone else's file."""
    read = {Path(path).resolve() for path in inputs}
    for path in filter(Path.exists, outputs):
        if path.resolve() in read or not _receipt(path).is_file():
            raise AnyShotError(
                f'That would overwrite {path}, which is an input, or is not as this tool wrote '
                'it. Choose another place, or move the file away.'
            )
    try:
        yield
    finally:
        with suppress(OSError):  # without its receipt, a file is only kept the more safely
            for receipt in map(_receipt, filter(Path.is_file, outputs)):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
