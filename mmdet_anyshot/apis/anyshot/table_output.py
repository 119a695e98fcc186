"""A CSV file that grows while ``detect`` runs."""

import csv
from typing import TextIO

from mmdet_anyshot.apis.anyshot.outputs import WholeFile
from mmdet_anyshot.collection.detection_tables import Table
from mmdet_anyshot.collection.detections import PhotoDetections


class TableOutput:
    def __init__(self, file: WholeFile, table: Table) -> None:
        self._file, self._table = file, table
        self._text: TextIO | None = None

    def add(self, photo: PhotoDetections) -> None:
        if not self._text:
            self._file.part.parent.mkdir(parents=True, exist_ok=True)
            # Without the byte order mark, Excel would not take it for UTF-8.
            self._text = self._file.part.open(
                'w', encoding='utf-8-sig', errors='replace', newline=''
            )
            csv.writer(self._text).writerow(self._table.header())
        csv.writer(self._text).writerows(self._table.rows(photo))
        self._text.flush()

    def close(self) -> None:
        if self._text:
            self._text.close()

    def finish(self, run: str) -> None:
        self.close()
        self._file.finish(run)
