"""Plugins by kind and name."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from kinetics_core.errors import InputError, KineticsError, PluginError, suggest

from .discovery import KINDS, Plugin, installed

if TYPE_CHECKING:
    import pluggy


class Catalog:
    """Lists plugins without importing them, and loads each on first use.

    A plugin that is broken fails only when it is asked for. `problems` collects the failures that
    did not stop any work.
    """

    def __init__(self, discover: bool = True) -> None:
        self._plugins = installed() if discover else []
        self.problems: list[str] = []

    def plugins(self, kind: str | None = None) -> list[Plugin]:
        """List the plugins of one kind, or of all."""
        if any(plugin.kind == "hook" for plugin in self._plugins):
            self.hooks  # noqa: B018 - Hook modules may register components.
        return [plugin for plugin in self._plugins if kind in (None, plugin.kind)]

    def names(self, kind: str) -> list[str]:
        """List a kind's names; a contested one appears as `distribution:name`."""
        plugins = self.plugins(kind)
        names = [plugin.name for plugin in plugins]
        return [
            p.name if names.count(p.name) == 1 else f"{p.distribution}:{p.name}" for p in plugins
        ]

    def add(self, name: str, cls: type, kind: str | None = None) -> None:
        """Make a class available by name, in this registry alone. Its base class gives its kind."""
        if kind is None:
            bases = {
                f"{base.__module__}:{base.__name__}": 0 for base in getattr(cls, "__mro__", ())
            }
            kind = next((k for b in bases for k, (_, base) in KINDS.items() if b == base), None)
        if kind not in KINDS:
            raise PluginError(f"Cannot add {name!r}: {cls!r} extends no kinetics_core interface.")
        kept = [p for p in self._plugins if p[:3] != (kind, name, "host")]
        self._plugins = [*kept, Plugin(kind, name, "host", "", cls)]

    def find(self, kind: str, name: str) -> Plugin:
        """Return the one plugin that a name, or `distribution:name`, refers to."""
        wanted = name.strip().casefold()
        found = [
            p
            for p in self.plugins(kind)
            if wanted in (p.name.casefold(), f"{p.distribution}:{p.name}".casefold())
        ]
        if not found:
            raise InputError(f"No {kind} is named {name!r}. {suggest(name, self.names(kind))}")
        if len(found) > 1:
            choices = " or ".join(f"{p.distribution}:{p.name}" for p in found)
            raise PluginError(f"More than one {kind} is named {name!r}; write {choices}.")
        return found[0]

    def load(self, kind: str, name: str) -> Any:
        """Import a plugin's class."""
        plugin = self.find(kind, name)
        blame = f"The {kind} {plugin.name!r} of distribution {plugin.distribution!r}"
        try:
            cls = resolve_name(plugin.target) if isinstance(plugin.target, str) else plugin.target
        except (Exception, SystemExit) as error:
            raise PluginError(f"{blame} cannot load: {type(error).__name__}: {error}") from error
        base = resolve_name(KINDS[kind][1])
        if not (isinstance(cls, type) and issubclass(cls, base)):
            raise PluginError(f"{blame} is not a subclass of kinetics_core.{base.__name__}.")
        missing = sorted(getattr(cls, "__abstractmethods__", ()))
        if kind in ("model", "simulator") and not hasattr(cls, "assay"):
            missing.append("assay")
        if missing:
            raise PluginError(f"{blame} does not define {', '.join(missing)}.")
        return cls

    def load_all(self, kind: str) -> dict[str, Any]:
        """Import every class of a kind that can be, and add the others to `problems`."""
        classes = {}
        for name in self.names(kind):
            try:
                classes[name] = self.load(kind, name)
            except PluginError as error:
                self.record(str(error))
        return classes

    def record(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def create(self, kind: str, spec: Any, **options: Any) -> Any:
        """Make a component from a name, a class, an object or `{"use": name, **options}`."""
        import attrs

        if isinstance(spec, Mapping):
            if "use" not in spec:
                raise InputError(f'The {kind} {dict(spec)} has no name; add use = "NAME".')
            options = {**spec, **options}
            spec = options.pop("use")
        if isinstance(spec, str):
            spec = self.load(kind, spec)
        cls = spec if isinstance(spec, type) else type(spec)
        if not issubclass(cls, resolve_name(KINDS[kind][1])):
            raise InputError(f"{spec!r} is not a {kind}; give its name or a {kind} object.")
        owner = f"The {kind} {cls.name!r}"
        fields = {field.alias: field for field in attrs.fields(cls) if field.init}
        for key, value in options.items():
            if key not in fields:
                raise InputError(f"{owner} has no option {key!r}. {suggest(key, fields)}")
            if (inner := fields[key].metadata.get("kind")) and value is not None:
                options[key] = self.create(inner, value)
        try:
            if spec is cls:
                return cls(**options)
            return attrs.evolve(spec, **options) if options else spec
        except KineticsError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"{owner} has a wrong option: {error.args[0]}") from error

    @cached_property
    def hooks(self) -> pluggy.PluginManager:
        """The hook manager. A host adds its own listeners with `hooks.register(module)`."""
        import pluggy

        from kinetics_core import hooks

        manager = self.__dict__["hooks"] = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.hook.register_components.call_historic(kwargs={"registry": self})
        for plugin in [p for p in self._plugins if p.kind == "hook"]:
            name = f"{plugin.distribution}:{plugin.name}"
            try:
                manager.register(resolve_name(str(plugin.target)), name)
            except (Exception, SystemExit) as error:
                manager.set_blocked(name)
                self.record(f"The hooks {name!r} cannot load: {type(error).__name__}: {error}")
        return manager

    def call_hook(self, name: str, **arguments: Any) -> list[Any]:
        """Call each listener on its own, so that one that fails affects only itself."""
        manager, answers = self.hooks, []
        listeners = getattr(manager.hook, name).get_hookimpls()
        for listener in listeners:
            others = [other.plugin for other in listeners if other is not listener]
            try:
                answers += manager.subset_hook_caller(name, others)(**arguments)
            except Exception as error:
                self.record(f"Hook {name} of {listener.plugin_name!r} failed: {error!r}")
        return answers
