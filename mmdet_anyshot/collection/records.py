"""What ``detect`` wrote, so that its guesses and its files can be told from a person's.

One record lies hidden beside the output, and travels with it. Another is in the user's own folder,
for the labels that a tool exports elsewhere.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import platformdirs

from mmdet_anyshot.classes.names import name_key
from mmdet_anyshot.collection.detections import PhotoDetections
from mmdet_anyshot.collection.listings import Corners, hull
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import cache_folder

RECORD = '.anyshot-record'
MAX_BYTES = 500_000_000  # of the user's record; past it the oldest guesses go
_DIGEST = 24  # characters
_SAMPLE = 16_384  # bytes
_MAX_RELATIVES = 16
_TABLES = """
CREATE TABLE IF NOT EXISTS guesses (content, name, run, boxes, UNIQUE (content, name, run));
CREATE INDEX IF NOT EXISTS by_name ON guesses (name);
CREATE TABLE IF NOT EXISTS files (name, digest, run, PRIMARY KEY (name, digest));
"""


class Guess(NamedTuple):
    name: str
    score: float
    box: Corners
    parts: list[Corners]  # the box around each outline


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST]


def file_digest(path: Path) -> str:
    """The ``digest`` of a file that may not fit in memory."""
    with path.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()[:_DIGEST]


def users_record() -> Path:
    return cache_folder(platformdirs.user_state_dir('mmdet_anyshot', False)) / 'guesses.sqlite'


def content_key(photo: Path) -> str:
    """Three samples tell photos apart, and spare reading gigabytes."""
    with photo.open('rb') as file:
        size = file.seek(0, os.SEEK_END)
        samples = [str(size).encode()]
        for start in (0, size // 2, max(size - _SAMPLE, 0)):
            file.seek(start)
            samples.append(file.read(_SAMPLE))
    return digest(b''.join(samples))


def _key_if_there(photo: Path | None) -> str:
    """A photo may be moved away during a long run."""
    return content_key(photo) if photo and photo.is_file() else ''


def _name_key(photo: str, size: Sequence[int]) -> str:
    """For a video's frames, and for photos that a tool has saved again."""
    return digest(os.fsencode(f'{name_key(Path(photo).stem)} {size[0]} {size[1]}'))


def _file_key(file: Path, folder: Path) -> bytes:
    return os.fsencode(file.relative_to(folder).as_posix())


@contextmanager
def _usable(record: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise AnyShotError(
            f'{record}, the record of what detect wrote, cannot be used ({error}). If it is '
            'damaged, delete it.'
        ) from error


@contextmanager
def _changing(record: Path) -> Iterator[sqlite3.Connection]:
    record.parent.mkdir(parents=True, exist_ok=True)
    with _usable(record), closing(sqlite3.connect(record, timeout=60)) as database:
        database.executescript(f'BEGIN IMMEDIATE; {_TABLES}')
        with database:
            yield database


@contextmanager
def recording(folder: Path, digests: Mapping[Path, str], run: str) -> Iterator[None]:
    """Both old and new contents are ours until the block ends, so it can be interrupted."""
    rows = [(_file_key(path, folder), content) for path, content in digests.items()]
    with _changing(folder / RECORD) as database:
        database.executemany('REPLACE INTO files VALUES (?, ?, ?)', ((*row, run) for row in rows))
    yield
    with _changing(folder / RECORD) as database:
        database.executemany('DELETE FROM files WHERE name = ? AND digest != ?', rows)


class Guesses:
    """Some guesses of the ``detect`` with the id ``run``. ``paths`` has the photos' files."""

    def __init__(
        self, photos: Iterable[PhotoDetections], paths: Mapping[str, Path], run: str
    ) -> None:
        self._run = run
        self._rows = [
            (
                _key_if_there(paths.get(photo.photo)),
                _name_key(photo.photo, (photo.width, photo.height)),
                run,
                json.dumps(
                    [(d.name, d.score, d.box, [*map(hull, d.outlines)]) for d in photo.detections],
                    separators=(',', ':'),
                ),
            )
            for photo in photos
        ]

    def add_to(self, record: Path) -> None:
        with _changing(record) as database:
            database.executemany('REPLACE INTO guesses VALUES (?, ?, ?, ?)', self._rows)
            _forget_oldest(database, keep=self._run)


def _forget_oldest(database: sqlite3.Connection, keep: str) -> None:
    used = (
        'SELECT (page_count - freelist_count) * page_size '
        'FROM pragma_page_count, pragma_freelist_count, pragma_page_size'
    )
    oldest = (
        'DELETE FROM guesses WHERE rowid IN '
        '(SELECT rowid FROM guesses WHERE run != ? ORDER BY rowid LIMIT 1000)'
    )
    while database.execute(used).fetchone()[0] > MAX_BYTES:
        if not database.execute(oldest, [keep]).rowcount:
            break


class Records(ExitStack):
    """Reads the records, each opened when it is first needed."""

    def __init__(self) -> None:
        super().__init__()
        self._databases: dict[Path, sqlite3.Connection] = {}
        self._around: dict[Path, list[Path]] = {}

    def _query(self, record: Path, query: str, *values: object) -> list[tuple]:
        with _usable(record):
            if record not in self._databases:
                database = sqlite3.connect(record, timeout=60)
                self._databases[record] = self.enter_context(closing(database))
                database.execute('BEGIN')  # one lock for all queries
            database = self._databases[record]
            # A kill during the first write leaves a record without tables.
            has_tables = database.execute('SELECT 1 FROM sqlite_schema LIMIT 1').fetchall()
            return database.execute(query, values).fetchall() if has_tables else []

    def _above(self, folder: Path) -> list[Path]:
        if folder not in self._around:
            own = [folder / RECORD] if os.path.isfile(folder / RECORD) else []
            self._around[folder] = own + (self._above(folder.parent) if folder.name else [])
        return self._around[folder]

    def history(self, file: Path) -> dict[str, str]:
        """The digest of what we last wrote in this place, with the run that wrote it."""
        file, query = Path(os.path.abspath(file)), 'SELECT digest, run FROM files WHERE name = ?'
        return dict(
            row
            for record in self._above(file.parent)
            for row in self._query(record, query, _file_key(file, record.parent))
        )

    def is_unchanged(self, file: Path) -> bool:
        return bool(known := self.history(file)) and file_digest(file) in known

    def near(self, files: Iterable[Path]) -> list[Path]:
        """The records that may know of these label files."""
        folders = {Path(os.path.abspath(folder)) for folder in {file.parent for file in files}}
        found = {record for folder in folders for record in self._above(folder)}
        return sorted(found) + ([users_record()] if os.path.isfile(users_record()) else [])

    def guesses(
        self, records: Sequence[Path], photo: Path, size: Sequence[int]
    ) -> list[tuple[str, list[Guess]]]:
        """Each run that saw the photo, with what it found."""
        if not records:
            return []
        content, name = content_key(photo), _name_key(photo.name, size)

        def where(condition: str, *keys: str) -> set[tuple]:
            query = f'SELECT run, boxes FROM guesses WHERE {condition}'
            return {row for record in records for row in self._query(record, query, *keys)}

        # The limits keep thousands of copies or namesakes from each meeting all the others.
        rows = where('content = ? AND name = ?', content, name)
        rows |= where(f'content = ? LIMIT {_MAX_RELATIVES}', content)
        rows = rows or where(f'name = ? ORDER BY rowid DESC LIMIT {_MAX_RELATIVES}', name)
        return [(run, [Guess(*item) for item in json.loads(boxes)]) for run, boxes in rows]
