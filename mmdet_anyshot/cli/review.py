"""``anyshot review``: prints the page's link, and serves it until Ctrl+C."""

import sys
import threading
import webbrowser
from typing import Any

from mmdet_anyshot.errors import AnyShotError


def review(port: int | None = None, browser: bool = True, **arguments: Any) -> None:
    try:
        from mmdet_anyshot.review.server import Server
    except ModuleNotFoundError as error:
        raise AnyShotError(
            f'The page needs {error.name}. In a checkout, run: pip install ".[review]"'
        ) from error
    from mmdet_anyshot.review.session import Session

    with Session(**arguments) as session:
        server = Server(session, port)
        print(
            *session.notes,
            f'Each edit of the {len(session.ids)} photos is saved in {session.workspace.file}.',
            f'Open {server.link}',
            'Press Ctrl+C to end.',
            sep='\n',
            flush=True,
        )
        if browser and sys.stdout.isatty():
            link = server.link_for_once()
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        server.run()
    print('\nRun the same command to carry on.')
