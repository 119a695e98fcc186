"""What a ``detect`` has found so far, so that the same command can carry on after a kill."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mmdet_anyshot.collection.detections import PhotoDetections, from_json, to_json
from mmdet_anyshot.errors import AnyShotError

# With one connection, the log needs no shared memory, which network disks lack.
_SETUP = (
    'PRAGMA locking_mode = EXCLUSIVE',
    'PRAGMA journal_mode = WAL',
    'PRAGMA synchronous = NORMAL',
    'CREATE TABLE IF NOT EXISTS run (id)',
    'CREATE TABLE IF NOT EXISTS photos (name PRIMARY KEY, stamp, labelled DEFAULT 0, found)',
)


def stamp(path: Path | None) -> str:
    """Changes when the file does. A video's frames have none."""
    try:
        return f'{(status := path.stat()).st_size} {status.st_mtime_ns}' if path else ''
    except OSError:
        return 'gone'


class Journal:
    """One process holds it from ``open`` to ``close``. With no ``path``, it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.existed = path, bool(path and path.exists())
        self._database: sqlite3.Connection | None = None

    def _run(self, statement: str, *values: object) -> list[tuple]:
        try:
            return self._database.execute(statement, values).fetchall() if self._database else []
        except sqlite3.Error as error:
            self.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise AnyShotError(
                    f'Another detect is writing there, and holds {self.path}. Wait, or write to '
                    'another place.'
                ) from error
            raise AnyShotError(
                f'{self.path}, which holds what detect has found so far, cannot be used ({error}). '
                'If it is damaged, delete it.'
            ) from error

    def open(self, run: str, overwrite: bool) -> None:
        """``run`` stands for the model and the options. Replacing another needs ``overwrite``."""
        if not self.path or self._database:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(self.path, timeout=0, autocommit=True)
        for statement in _SETUP:
            self._run(statement)
        if self._run('SELECT id FROM run') != [(run,)]:
            if (done := len(self)) and not overwrite:
                raise AnyShotError(
                    f'{self.path} holds {done} photos of an interrupted detect with another model, '
                    'input or options. Run that command again to finish it, or add --overwrite.'
                )
            self._run('DELETE FROM photos')
            self._run('REPLACE INTO run (rowid, id) VALUES (1, ?)', run)

    def __len__(self) -> int:
        return sum(count for (count,) in self._run('SELECT count(*) FROM photos'))

    def __contains__(self, name: str) -> bool:
        return bool(self._run('SELECT 1 FROM photos WHERE name = ?', os.fsencode(name)))

    def __getitem__(self, name: str) -> PhotoDetections:
        ((found,),) = self._run('SELECT found FROM photos WHERE name = ?', os.fsencode(name))
        return from_json(found)

    def _rows(self, columns: str) -> Iterator[tuple]:
        """In the order in which they were added, a page at a time."""
        query, last = f'SELECT rowid, {columns} FROM photos WHERE rowid > ? ORDER BY rowid', 0
        while page := self._run(f'{query} LIMIT 1000', last):
            last = page[-1][0]
            yield from (row[1:] for row in page)

    def __iter__(self) -> Iterator[PhotoDetections]:
        return (from_json(found) for (found,) in self._rows('found'))

    def keep(self, is_current: Callable[[str, str], bool]) -> None:
        """Forget the photos of whose name and stamp this is false."""
        for name, own in self._rows('name, stamp'):
            if not is_current(os.fsdecode(name), own):
                self._run('DELETE FROM photos WHERE name = ?', name)

    def add(self, photo: PhotoDetections, path: Path | None) -> None:
        row = os.fsencode(photo.photo), stamp(path), to_json(photo)
        self._run('REPLACE INTO photos (name, stamp, found) VALUES (?, ?, ?)', *row)

    def unlabelled(self) -> list[PhotoDetections]:
        """The photos whose label files may not have been written."""
        rows = self._run('SELECT found FROM photos WHERE NOT labelled')
        return [from_json(found) for (found,) in rows]

    def mark_labelled(self, photos: Iterable[PhotoDetections]) -> None:
        self._run('BEGIN')
        for photo in photos:
            self._run('UPDATE photos SET labelled = 1 WHERE name = ?', os.fsencode(photo.photo))
        self._run('COMMIT')

    def close(self, delete: bool = False) -> None:
        if self._database and self.path:
            self._database.close()
            self._database = None
            if delete:
                self.path.unlink(missing_ok=True)
