"""The app's one page, as a web application."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from nicegui import app, ui

from .shell import Shell
from .state.arrivals import start
from .state.session import Session
from .views.widgets import tell

ASSETS = files(__package__)


def build_site(session: Session, paths: Sequence[Path]) -> FastAPI:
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
