"""The hidden folder in which a fit works."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mmdet_anyshot.compat.logs import close_logs_in
from mmdet_anyshot.errors import AnyShotError


@contextmanager
def scratch_beside(out: Path) -> Iterator[Path]:
    """Stays if the fit is interrupted, so that the same command can carry on."""
    folder = out.with_name(f'.{out.name}.fitting')
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / 'lock', timeout=0):
            try:
                yield folder
            finally:
                close_logs_in(folder)
    except Timeout as error:
        raise AnyShotError(f'Another fit is writing {out}. Wait, or use another name.') from error
    except AnyShotError:
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
