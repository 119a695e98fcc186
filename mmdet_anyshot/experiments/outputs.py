"""How the output guard knows the files that a tool wrote."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mmdet_anyshot.apis.anyshot.outputs import check_replaced
from mmdet_anyshot.engine.file_digests import file_digest
from mmdet_anyshot.features.store import default_cache_root


def _receipt(path: Path) -> Path:
    """Named by the content, so that a file which the user has edited is theirs."""
    return default_cache_root() / 'written' / str(file_digest(path))


@contextmanager
def writing(*outputs: Path, inputs: Iterable[str | Path] = ()) -> Iterator[None]:
    """Refuse, before the block's work, to replace an input or anyone else's file."""
    check_replaced(outputs, lambda path: _receipt(path).is_file(), inputs)
    try:
        yield
    finally:
        with suppress(OSError):  # without its receipt, a file is only kept the more safely
            for receipt in map(_receipt, filter(Path.is_file, outputs)):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
