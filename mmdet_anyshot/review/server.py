"""Serving a session to one person: on loopback, and only to whoever has the printed link."""

import logging
import mimetypes
import secrets
import socket
from pathlib import Path

import waitress
from flask import Flask, Response, abort, redirect, request
from flask.typing import ResponseReturnValue
from waitress.wasyncore import close_all
from werkzeug.exceptions import HTTPException

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.review.routes import routes
from mmdet_anyshot.review.session import Session

# Edits that a crash left unsent wait in the browser, which keeps them by port.
USUAL_PORT = 8643
_LOOPBACK = '127.0.0.1'
_MAX_REQUEST = 32 * 2**20  # bytes
_HEADERS = {
    'Content-Security-Policy': (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    'Cross-Origin-Resource-Policy': 'same-origin',
    'Referrer-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
}


def _app(session: Session, token: str, tickets: set[str]) -> Flask:
    """The token starts each path. A cookie would also go to every other server on this computer."""
    mimetypes.add_type('text/javascript', '.js')  # Windows may have it as plain text
    app = Flask(
        __name__, static_folder=Path(__file__).with_name('page'), static_url_path=f'/{token}'
    )
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, 'localhost'], MAX_CONTENT_LENGTH=_MAX_REQUEST)
    app.extensions['session'] = session
    app.register_blueprint(routes, url_prefix=f'/{token}')

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        if request.origin not in (None, f'http://{request.host}'):
            abort(403, 'Only the review page itself may ask this.')
        if (given := request.path.split('/')[1]) in tickets:
            tickets.remove(given)
            return redirect(f'/{token}/')
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, 'Open the link that anyshot review printed. Each start prints a new one.')
        return None

    @app.get(f'/{token}/')
    def page() -> Response:
        return app.send_static_file('index.html')

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault('Cache-Control', 'no-store')
        return response

    def in_words(error: Exception) -> Response:
        # The page drops an edit that is wrong, and keeps one that the disk could not take.
        words, code = str(error), 422 if isinstance(error, AnyShotError) else 507
        if isinstance(error, HTTPException):
            words, code = error.description or error.name, error.code or 400
        return Response(words.encode(errors='replace'), code, mimetype='text/plain')

    for kind in (AnyShotError, OSError, HTTPException):
        app.register_error_handler(kind, in_words)
    return app


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return socket.create_server((_LOOPBACK, 0))
        raise AnyShotError(f'Port {port} cannot be used ({error}). Give another --port.') from error


class Server:
    """``link`` opens the page. ``run`` serves it until Ctrl+C, or until ``close``."""

    def __init__(self, session: Session, port: int | None = None) -> None:
        listener, token = _listener(port), secrets.token_urlsafe(24)
        self._address = f'http://{_LOOPBACK}:{listener.getsockname()[1]}'
        self._tickets: set[str] = set()
        self.link = f'{self._address}/{token}/'
        logging.getLogger('waitress.queue').setLevel(logging.ERROR)  # it reports each short wait
        app = _app(session, token, self._tickets)
        self._channels: dict = {}
        self._server = waitress.create_server(app, self._channels, sockets=[listener], threads=8)

    def link_for_once(self) -> str:
        """For a browser's command line, which the computer's other users can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return f'{self._address}/{ticket}'

    def run(self) -> None:
        self._server.run()

    def close(self) -> None:
        self._server.trigger.pull_trigger(lambda: close_all(self._channels))
        self._server.task_dispatcher.shutdown()
