"""The review's HTTP server. It listens on the loopback address, and every path begins with a secret token."""

import logging
import math
import re
import secrets
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import flask
import waitress
from werkzeug.exceptions import BadRequest, HTTPException

from odd_core.errors import OddError
from odd_core.geometry.boxes import Box
from odd_core.io import files
from odd_core.io.filesystem import MissingFileError
from odd_core.pages.review.pictures import Pictures
from odd_core.pages.review.publisher import Publisher
from odd_core.pages.review.session import Session, Target, Update
from odd_core.storage.results import Row, thumbnails

ADDRESS = "127.0.0.1"
MAX_SIDE = 4096
_OVERVIEW_SIDE = 512
_MAX_REQUEST_BYTES = 16 << 20  # enough to mark all finds of a page at once
_THREADS = 8  # A browser opens six connections.
_THUMBNAIL_NAME = re.compile(r"([0-9a-f]{16})(?:-([0-9]{1,12}))?")
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Listens from when it is made. A `port` of 0 takes any that is free."""

    def __init__(self, session: Session, publisher: Publisher, port: int = 0) -> None:
        try:
            listener = socket.create_server((ADDRESS, port))
        except OSError as error:
            raise OddError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from error
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        origin = f"http://{ADDRESS}:{listener.getsockname()[1]}"
        self.link = f"{origin}/{token}/"
        self.single_use_link = f"{origin}/{ticket}/"
        """For a browser's command line, which other accounts can read. It leads to `link`."""
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A queue of pictures is no fault.
        self._server = waitress.create_server(
            create_app(session, publisher, token, ticket),
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=_MAX_REQUEST_BYTES,
        )

    def run(self) -> None:
        """Serve until KeyboardInterrupt or SystemExit."""
        self._server.run()


def create_app(session: Session, publisher: Publisher, token: str, ticket: str) -> flask.Flask:
    app, pictures, tickets = flask.Flask(__name__, static_folder=None), Pictures(), {ticket}
    request = flask.request

    @app.before_request
    def admit() -> Any:
        # A site can point its own name at this address, and any site's page can send a request here.
        if urlsplit(request.host_url).hostname not in (ADDRESS, "localhost"):
            flask.abort(403, "This review answers only at the link that `odd review` printed.")
        if request.origin not in (None, f"http://{request.host}"):
            flask.abort(403, "This review answers only its own page.")
        given = request.path.split("/")[1]
        with suppress(KeyError):
            tickets.remove(given)
            return flask.redirect(f"/{token}/")
        if not secrets.compare_digest(given.encode(), token.encode()):
            flask.abort(403, "Open the whole link that `odd review` printed. It changes with each start.")
        return None

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        response.headers["Cache-Control"] = "private, max-age=3600" if response.mimetype == "image/jpeg" else "no-store"
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> flask.Response:
        return flask.Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(OddError)
    def explain(error: OddError) -> flask.Response:
        return flask.Response(files.printable(str(error)), 409, mimetype="text/plain")

    @app.get(f"/{token}/")
    def page() -> str:
        return session.page()

    @app.get(f"/{token}/status")
    def status() -> dict[str, Any]:
        return {"outdated": session.is_outdated(request.args.get("version", "")), "problem": publisher.problem}

    @app.post(f"/{token}/marks")
    def marks() -> Update:
        return _act(session, request.get_json())

    @app.get(f"/{token}/thumbnails/<name>")
    def thumbnail(name: str) -> flask.Response:
        picture, thousandths = (_THUMBNAIL_NAME.fullmatch(name) or flask.abort(404)).groups()
        try:
            jpeg = files.read(thumbnails.thumbnail_path(session.corrected.results.folder, name))
        except MissingFileError:  # Only photos and frames with candidates have one.
            rows, frame = session.rows(picture), int(thousandths) / 1000 if thousandths else None
            jpeg = pictures.region(rows, frame, (0, 0, rows[0].width or 1, rows[0].height or 1), _OVERVIEW_SIDE)
        return flask.Response(jpeg, mimetype="image/jpeg")

    @app.get(f"/{token}/photos/<picture>")
    def photo(picture: str) -> flask.Response:
        rows = session.rows(picture)
        frame, side = request.args.get("frame", type=float), request.args.get("side", 0, type=int)
        if not (0 < side <= MAX_SIDE and 0 <= (frame or 0) < math.inf):
            flask.abort(400, f"A picture needs a side of 1 to {MAX_SIDE} pixels, and a frame of 0 or more.")
        jpeg = pictures.region(rows, frame, _region(request.args.get("region", ""), rows[0]), side)
        return flask.Response(jpeg, mimetype="image/jpeg")

    return app


def _region(text: str, row: Row) -> Box:
    with suppress(ValueError):
        x, y, width, height = map(int, text.split(","))
        if 0 <= x < x + width <= (row.width or 1) and 0 <= y < y + height <= (row.height or 1):
            return x, y, width, height
    raise BadRequest("A region is x, y, width and height within the photo.")


def _act(session: Session, action: object) -> Update:
    match action:
        case {"action": "confirm" | "reject" as kind, "finds": [_, *_] as finds}:
            return session.judge(_targets(finds), kind == "confirm")
        case {"action": "rename", "finds": [_, *_] as finds, "object": str(name)} if name:
            return session.judge(_targets(finds), True, name)
        case {"action": "clear", "finds": [_, *_] as finds}:
            return session.clear(_targets(finds))
        case {
            "action": "draw",
            "picture": str(picture),
            "object": str(name),
            "box": [int(x), int(y), int(width), int(height)],
            "page": int() | None as page,
            "moment": int() | float() | None as moment,
        } if (page is None or page > 0) and all(
            abs(value or 0) < 2**31 for value in (x, y, width, height, page, moment)
        ):
            return session.draw(picture, name, (x, y, width, height), page, None if moment is None else float(moment))
        case {"action": "undo"}:
            return session.undo()
    raise BadRequest("This is no action that the page sends.")


def _targets(finds: Any) -> list[Target]:
    if not all(isinstance(each, list) and [*map(type, each)] == [str, int] for each in finds):
        flask.abort(400, "A find is named by its picture and its id.")
    return [Target(*each) for each in finds]
