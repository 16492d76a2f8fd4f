"""`kinetics app`."""

import argparse
import os
from pathlib import Path
from typing import Any

import attrs

from kinetics_core.command import Command
from kinetics_core.errors import InputError, import_extra
from kinetics_core.options import InputFile, option


@attrs.frozen
class App(Command):
    """Open the app in a browser: read, fit, explore and download without a script."""

    compiles = False

    files: tuple[InputFile, ...] = option(
        (), "Data, a study file or saved results to open; by default, the last work.", flag="FILE"
    )
    port: int = option(0, "The port on 127.0.0.1; 0 takes a free one.", minimum=0, maximum=65535)
    browser: bool = option(True, "Open a browser.")
    store: Path | None = option(
        None, "Keep work here, and not in your user data folder.", metavar="DIR"
    )

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        for path in self.files:
            if not os.path.exists(path):
                raise InputError(
                    f"{path}: no such file. Check its name and folder.", option="files"
                )
        for module in ("filelock", "platformdirs", "nicegui"):
            import_extra(module, "app")
        from .server import serve

        serve(host, [path.absolute() for path in self.files], self.port, self.browser, self.store)
