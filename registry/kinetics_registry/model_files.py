"""Models tried from a plain .py file, without installing it."""

import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Self

from kinetics_core.errors import InputError, PluginError, suggest

from .discovery import Plugin

#: What stands for the distribution of such a model. Its version is the file's checksum.
FILE = "file"


class ModelFile:
    """A file, and perhaps one class in it.

    Only the command line makes these. Text in a study file or in results never becomes one.
    """

    def __init__(self, path: str, name: str | None = None) -> None:
        self.path, self.name = path, name

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Recognise `my.py` or `my.py:Class`."""
        found = re.fullmatch(r"(.+\.py)(?::([\w-]+))?", text.strip(), re.IGNORECASE)
        return cls(found[1], found[2]) if found else None

    def run(self) -> list[Plugin]:
        """Run the file, and return the models that it defines."""
        import hashlib
        import inspect
        import traceback

        from kinetics_core import Model

        try:
            source = Path(self.path).read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from error
        version = hashlib.sha256(source).hexdigest()[:16]
        # Once it is out of `sys.modules`, workers are sent its classes whole and need no file.
        module = sys.modules[f"model_{version}"] = ModuleType(f"model_{version}")
        module.__file__ = self.path
        try:
            exec(compile(source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == self.path]
            raise PluginError(
                f"{self.path}{''.join(lines[-1:])}: {type(error).__name__}: {error}"
            ) from error
        finally:
            sys.modules.pop(module.__name__, None)
        own = [c for c in vars(module).values() if getattr(c, "__module__", "") == module.__name__]
        models = [c for c in own if isinstance(c, type) and issubclass(c, Model)]
        if not models:
            raise InputError(f"{self.path} defines no model; add a subclass of Model to it.")
        usable = [cls for cls in dict.fromkeys(models) if not inspect.isabstract(cls)]
        return [Plugin("model", cls.name, FILE, version, cls) for cls in usable or models]

    def choose(self, models: list[Plugin]) -> Plugin:
        """Pick the named class among the file's models, or the only one."""
        classes = {getattr(plugin.target, "__name__", ""): plugin for plugin in models}
        if self.name is None:
            if len(classes) > 1:
                choices = " or ".join(f"{self.path}:{name}" for name in classes)
                raise InputError(f"{self.path} defines several models; write {choices}.")
            return models[0]
        for name, plugin in classes.items():
            if self.name in (name, plugin.name):
                return plugin
        raise InputError(f"{self.path} has no model {self.name!r}. {suggest(self.name, classes)}")
