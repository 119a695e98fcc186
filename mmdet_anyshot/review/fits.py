"""Fitting in a process of its own, so that the page stays usable and a fit can be stopped."""

import json
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from mmdet_anyshot.apis.anyshot import Fitted, fit
from mmdet_anyshot.classes.names import name_key
from mmdet_anyshot.compat.allocator import keep_freed_memory
from mmdet_anyshot.engine.progress import progress_to
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.files import write_json
from mmdet_anyshot.review.workspace import Workspace

_FINDINGS = ('name', 'verdict', 'advice', 'ap50', 'interval')


def _work(fit: Callable[..., Fitted], arguments: dict[str, Any], page: Connection) -> None:
    """If the page's process dies, so does this one, at its next report."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the page's process ends it
    keep_freed_memory()
    try:
        with progress_to(lambda *report: page.send(('progress', report))):
            fitted = fit(**arguments)
        findings = [{key: getattr(found, key) for key in _FINDINGS} for found in fitted.findings]
        notes = [*fitted.notes, *fitted.problems.values()]
        page.send(('done', dict(findings=findings, notes=notes, photos=fitted.photos)))
    except BrokenPipeError:
        pass
    except (AnyShotError, OSError) as error:
        page.send(('failed', str(error)))
    except Exception as error:
        traceback.print_exc()
        page.send(('failed', f'{error!r}. The terminal has the details.'))


class Fits:
    """One fit at a time. ``result`` is the last one's verdict, which is kept beside its model."""

    def __init__(
        self, workspace: Workspace, options: dict[str, Any], on_result: Callable[[], None]
    ) -> None:
        self.workspace, self._options, self._on_result = workspace, options, on_result
        self.model = workspace.file.with_name('model')
        self._file = workspace.file.with_name('verdict.json')
        self.progress: tuple[str, int, int | None] | None = None
        self.error, self._lock = '', threading.Lock()
        self._process: BaseProcess | None = None
        self.result: dict[str, Any] | None = None
        if self.model.is_dir():
            with suppress(FileNotFoundError, ValueError):
                self.result = json.loads(self._file.read_bytes())
        if self.result:  # the id of a removed class may now be given to a new one
            findings = self.result['findings']
            self.result['findings'] = [f for f in findings if f['category'] in workspace.categories]
            write_json(self._file, self.result)

    def _arguments(self) -> dict[str, Any]:
        workspace, arguments = self.workspace, self._options | dict(out=self.model, overwrite=True)
        if not workspace.categories:
            raise AnyShotError('Name a class first.')
        if any(p.objects or 'present' in p.tags.values() for p in workspace.photos.values()):
            arguments['boxes'] = workspace.file
        named = (': '.join(filter(None, category)) for category in workspace.categories.values())
        return arguments | dict(classes=list(named))

    def start(self, effort: str) -> None:
        with self._lock:
            if self.progress:
                return
            arguments = self._arguments() | dict(effort=effort)
            context = multiprocessing.get_context('spawn')
            reports, sender = context.Pipe(duplex=False)
            # Its steps are tiny, and threads that spin between them would starve the page.
            os.environ.setdefault('OMP_WAIT_POLICY', 'PASSIVE')
            self._process = context.Process(target=_work, args=(fit, arguments, sender))
            self._process.start()
            sender.close()
            self.progress, self.error = ('Starting', 0, None), ''
            watched = self._process, reports, self.workspace.category_ids()
            threading.Thread(target=self._watch, args=watched, daemon=True).start()

    def _keep(self, result: dict[str, Any], ids: dict[str, int]) -> None:
        earlier = {found['category']: found for found in (self.result or {}).get('findings', ())}
        for found in result['findings']:
            found['category'] = ids.get(name_key(found['name']))
            found['earlier_ap50'] = earlier.get(found['category'], {}).get('ap50')
        write_json(self._file, result := result | dict(time=time.time()))
        self.result = result
        self._on_result()

    def _watch(self, process: BaseProcess, reports: Connection, ids: dict[str, int]) -> None:
        try:
            with reports:
                while (report := reports.recv())[0] == 'progress':
                    self.progress = report[1]
            if report[0] == 'done':
                self._keep(report[1], ids)
            else:
                self.error = report[1]
        except EOFError:
            if self._process is process:
                self.error = 'The fit ended early. The computer may have run out of memory.'
        except OSError as error:
            self.error = str(error)
        finally:
            process.join()
            self.progress = None

    def stop(self) -> None:
        """The next fit of the same labels carries on from its last checkpoint."""
        with self._lock:
            process, self._process = self._process, None
            if process:
                process.terminate()
