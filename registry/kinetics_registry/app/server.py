"""Starting and stopping the app."""

import asyncio
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui

from kinetics_core.errors import InputError

from .guard import Guard
from .shell import Shell
from .state.arrivals import start
from .state.session import Session
from .state.workspace import Workspace
from .views.widgets import tell

if TYPE_CHECKING:
    from ..registry import Registry

ASSETS = files(__package__)


def serve(
    registry: "Registry", paths: Sequence[Path], port: int, browser: bool, store: Path | None
) -> None:
    """Print the address, and serve it until interrupted."""
    with _listening(port) as listener, Workspace.opened(store) as workspace:
        session = Session(registry, workspace)
        guard = Guard(_site(session, paths), listener.getsockname()[1])
        config = uvicorn.Config(
            guard, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=1
        )
        print(guard.address, flush=True)
        print("The app runs until you press Ctrl+C here.", file=sys.stderr)
        if browser:
            _open_browser(guard.address, workspace.root / "open.html")
        # Fits run in threads. Shorter turns let the page answer between their steps.
        sys.setswitchinterval(0.001)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Either ends it tidily.
        with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt):
            asyncio.run(uvicorn.Server(config).serve([listener]))


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        text = f"Cannot listen on port {port}: {reason}. Choose another --port, or leave it out."
        raise InputError(text, option="port") from error


def _open_browser(address: str, page: Path) -> None:
    """Go by way of a private file, since other users can see a program's arguments."""
    page.write_text(f'<meta http-equiv="refresh" content="0;url={escape(address)}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def _site(session: Session, paths: Sequence[Path]) -> FastAPI:
    @ui.page("/")
    def page() -> None:
        ui.add_css((ASSETS / "theme.css").read_text("utf-8"))
        ui.add_head_html(f"<script>{(ASSETS / 'page.js').read_text('utf-8')}</script>")
        ui.colors(primary="#0072b2", negative="#b3261e", positive="#1b7f5c", warning="#e69f00")
        ui.on_exception(tell)
        Shell(session)

    app.on_startup(lambda: start(session, paths))
    app.on_shutdown(session.stop)
    site = FastAPI(openapi_url=None)
    ui.run_with(
        site,
        title="cell-kinetics",
        favicon=(ASSETS / "icon.svg").read_text("utf-8"),
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=30,
        message_history_length=50,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return site
