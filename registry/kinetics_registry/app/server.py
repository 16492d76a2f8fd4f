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
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from kinetics_core.errors import InputError

from .guard import Guard
from .state.workspace import Workspace

if TYPE_CHECKING:
    from ..registry import Registry


def serve(
    registry: "Registry", paths: Sequence[Path], port: int, browser: bool, store: Path | None
) -> None:
    """Print the address, and serve it until interrupted."""
    with _listening(port) as listener, Workspace.opened(store) as workspace:
        guard = Guard(listener.getsockname()[1])
        print(guard.address, flush=True)
        print("The app runs until you press Ctrl+C here.", file=sys.stderr)
        if browser:
            _open_browser(guard.address, workspace.root / "open.html")
        # These load while the browser starts. Its request waits at the socket.
        import uvicorn

        from .site import build_site
        from .state.session import Session

        site = partial(guard.answer, build_site(Session(registry, workspace), paths))
        config = uvicorn.Config(
            site,
            interface="asgi3",
            log_level="warning",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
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
