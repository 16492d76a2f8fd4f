"""Plugins by kind and name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from pathlib import PurePath
from pkgutil import resolve_name
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar, cast

from kinetics_core.errors import Cancelled, InputError, KineticsError, PluginError, suggest

from . import broken
from .discovery import BUILT_IN, HOST, KINDS, Plugin, installed
from .model_files import FILE, ModelFile

if TYPE_CHECKING:
    import pluggy

    from kinetics_core.saving.files import File
    from kinetics_core.saving.storage import Provider

T = TypeVar("T")


class Catalog:
    """Lists plugins without importing them, and loads each on first use.

    A plugin that is broken fails only when it is asked for. `problems` collects the failures that
    did not stop any work.
    """

    def __init__(self, discover: bool = True) -> None:
        self.problems: list[str] = []
        self._plugins = installed(self.record) if discover else []
        self._loaded: dict[type, Plugin] = {}
        self._files: dict[str, list[Plugin]] = {}
        self._hooks: pluggy.PluginManager | None = None
        self._lock = RLock()
        self._failed: set[Plugin] = set()
        self._kept: dict[Hashable, Any] = {}

    def kept(self, key: Hashable, work: Callable[[], T]) -> T:
        """Return what `work` makes of the plugins, which is done again only once they change."""
        if key not in (kept := self._kept):
            kept[key] = work()
        return cast(T, kept[key])

    def plugins(self, kind: str | None = None) -> list[Plugin]:
        """List the plugins of one kind, or of all."""
        return list(self.kept((None, kind), lambda: self._listed(kind)))

    def _listed(self, kind: str | None) -> list[Plugin]:
        if any(plugin.kind == "hook" for plugin in self._plugins):
            self.hooks  # noqa: B018 - Hook modules may register components.
        return [plugin for plugin in self._plugins if kind in (None, plugin.kind)]

    def names(self, kind: str) -> list[str]:
        """List a kind's names; a contested one appears as `distribution:name`."""
        plugins = self.plugins(kind)
        uses = Counter(plugin.name.casefold() for plugin in plugins)
        return [p.name if uses[p.name.casefold()] == 1 else p.full_name for p in plugins]

    def add(self, name: str, cls: type, kind: str | None = None) -> None:
        """Make a class available by name, in this registry alone. Its base class gives its kind."""
        if kind is None:
            bases = [f"{base.__module__}:{base.__name__}" for base in getattr(cls, "__mro__", ())]
            kind = next((k for b in bases for k, (_, base) in KINDS.items() if b == base), None)
        if kind is None or kind not in KINDS:
            raise PluginError(f"Cannot add {name!r}: {cls!r} extends no kinetics_core interface.")
        self.add_plugin(Plugin(kind, name, HOST, "", cls))

    def add_file(self, path: str) -> None:
        """Run a .py file, and make the models that it defines available by name."""
        self._files.pop(path, None)
        for plugin in self._run(path):
            self.add_plugin(plugin)

    def add_plugin(self, plugin: Plugin) -> None:
        """List a plugin, in place of any of the same kind, name and distribution."""
        with self._lock:
            self._plugins = [*(p for p in self._plugins if p[:3] != plugin[:3]), plugin]
            self._kept = {}

    def _run(self, path: str) -> list[Plugin]:
        if path not in self._files:
            self._files[path] = ModelFile(path).run()
            self._loaded |= {p.target: p for p in self._files[path] if isinstance(p.target, type)}
        return self._files[path]

    def find(self, kind: str, name: str | ModelFile) -> Plugin:
        """Return the one plugin that a name, `distribution:name` or a model's file refers to."""
        if isinstance(name, ModelFile):
            return name.choose(self._run(name.path))
        if kind not in KINDS and kind != "hook":
            raise InputError(f"There is no kind of plugin named {kind!r}. {suggest(kind, KINDS)}")
        found = [plugin for plugin in self.plugins(kind) if plugin.answers_to(name)]
        if not found and ModelFile.parse(name):
            raise InputError(
                f"{name!r} names a Python file, which is run only for a model named on the command "
                "line. In a study file, give the model's name and add --model-file FILE.py to the "
                "command; in Python, pass the class."
            )
        if not found:
            raise InputError(
                f"No {kind} is named {name!r}. {suggest(name, self.names(kind))}",
                option=_option(kind),
            )
        if len(found) > 1:
            choices = " or ".join(plugin.full_name for plugin in found)
            raise PluginError(f"More than one {kind} is named {name!r}; write {choices}.")
        return found[0]

    def intended(self, kind: str, spec: Any, author: type | None = None) -> Any:
        """Settle a contested name that a plugin chose as a default, or that names a command.

        It means the plugin from the author's own distribution, or else the built-in one. An
        outside plugin therefore cannot take over, or break, what the user did not name.
        """
        if isinstance(spec, Mapping) and "use" in spec:
            return {**spec, "use": self.intended(kind, spec["use"], author)}
        found = [p for p in self.plugins(kind) if isinstance(spec, str) and p.answers_to(spec)]
        if len(found) < 2:
            return spec
        own = [p.distribution for p in self._plugins if author and p.provides(author)]
        for chosen in (p for home in (*own, BUILT_IN) for p in found if p.distribution == home):
            others = " or ".join(p.full_name for p in found if p is not chosen)
            self.record(f"The {kind} {spec!r} is taken to be {chosen.full_name}, not {others}.")
            return chosen.full_name
        return spec

    def load(self, kind: str, name: str | ModelFile) -> Any:
        """Import a plugin's class."""
        if isinstance(name, str):
            return self.kept((kind, name), lambda: self._load(self.find(kind, name)))
        return self._load(self.find(kind, name))

    def _load(self, plugin: Plugin) -> Any:
        try:
            return self._imported(plugin)
        except PluginError:
            self._failed.add(plugin)
            if isinstance(plugin.target, str):
                broken.suspect(plugin)
            raise

    def fault(self, plugin: Plugin, check: bool = False) -> str | None:
        """Say why a plugin is broken. Unless `check`, only one that has failed before is loaded."""
        installed = isinstance(plugin.target, str)
        known = plugin in self._failed or (installed and broken.is_suspect(plugin))
        if plugin.kind == "hook" or not (check or known):
            return None
        try:
            self.load(plugin.kind, plugin.full_name)
        except PluginError as error:
            return str(error)
        broken.acquit(plugin)
        return None

    def _imported(self, plugin: Plugin) -> Any:
        kind = plugin.kind
        try:
            cls = resolve_name(plugin.target) if isinstance(plugin.target, str) else plugin.target
        except (Exception, SystemExit) as error:
            raise plugin.blame("cannot load", error) from error
        base = _base(kind)
        if not (isinstance(cls, type) and issubclass(cls, base)):
            raise plugin.blame(f"is not a subclass of kinetics_core.{base.__name__}.")
        missing = sorted(getattr(cls, "__abstractmethods__", ()))
        if kind in ("model", "simulator") and not hasattr(cls, "assay"):
            missing.append("assay")
        if missing:
            raise plugin.blame(f"does not define {', '.join(missing)}.")
        self._loaded.setdefault(cls, plugin)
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

    def plugin_of(self, kind: str, cls: Any) -> Plugin:
        """Return the plugin that provides a class, or one that stands in for it."""
        declared = (p for p in self._plugins if p.kind == kind and p.provides(cls))
        return self._loaded.get(cls) or next(declared, Plugin(kind, cls.name, HOST, "", cls))

    def providers(self) -> dict[str, Provider]:
        """Return what results record of each plugin, by `storage.class_key` of its class."""
        from kinetics_core.saving.storage import Provider, class_key

        def named(targets: Iterable[tuple[str | type, Plugin]]) -> dict[str, Provider]:
            return {t if isinstance(t, str) else class_key(t): Provider(*p[:4]) for t, p in targets}

        listed = self.kept("providers", lambda: named((p.target, p) for p in self.plugins()))
        return listed | named(self._loaded.copy().items())

    def stored_class(self, name: str, provider: Provider | None) -> type | None:
        """Return the plugin that results refer to; with no provider, any class given that name."""
        given = [p for p in self._loaded.copy().values() if p.distribution == FILE]
        given += [p for p in self.plugins() if p.distribution == HOST]
        for plugin in given:
            if getattr(plugin.target, "__name__", "") == name and provider in (None, plugin[:4]):
                return plugin.target if isinstance(plugin.target, type) else None
        for plugin in self._plugins:
            if provider and provider[:3] == plugin[:3] and plugin.distribution not in (HOST, FILE):
                return self.load(plugin.kind, plugin.full_name)
        return None

    def record(self, problem: str) -> None:
        """Add to `problems`, once."""
        if problem not in self.problems:
            self.problems.append(problem)

    def model_file(self, spec: Any) -> File | None:
        """Return the file of equations, such as SBML, that is given as a model, if one is."""
        from kinetics_core.saving.files import File, is_file

        if isinstance(spec, str) and (
            "." not in spec
            or not PurePath(spec).suffix[1:].isalpha()
            or ModelFile.parse(spec)
            or any(plugin.answers_to(spec) for plugin in self.plugins())
        ):
            return None
        return File.of(spec, "model") if is_file(spec) else None

    def _model_of(self, file: File) -> Any:
        """Find the model that takes a file. If only one takes any, the ending does not matter."""
        takers = [cls for cls in self.load_all("model").values() if cls.suffixes]
        ending = PurePath(file.name).suffix.lower()
        for cls in [cls for cls in takers if ending in cls.suffixes] or takers * (len(takers) == 1):
            return cls
        raise InputError(f"No installed model reads a file such as {file.name}.", option="models")

    def class_of(self, kind: str, spec: Any) -> Any:
        """Return the class that a name, a class, an object or a table with `use` stands for."""
        if isinstance(spec, Mapping):
            if "use" not in spec:
                raise InputError(
                    f'The {kind} {dict(spec)} has no name; add use = "NAME".', option=_option(kind)
                )
            spec = spec["use"]
        if kind == "model" and (file := self.model_file(spec)):
            return self._model_of(file)
        if isinstance(spec, str | ModelFile):
            return self.load(kind, spec)
        cls = spec if isinstance(spec, type) else type(spec)
        if _base(kind) not in cls.__mro__:
            raise InputError(
                f"{spec!r} is not a {kind}; give its name or a {kind} object.", option=_option(kind)
            )
        return cls

    def create(self, kind: str, spec: Any, /, **options: Any) -> Any:
        """Make a component from a name, a class, an object or `{"use": name, **options}`."""
        import attrs

        from kinetics_core.options import Option, checked, options_of

        if isinstance(spec, Mapping) and "use" in spec:
            options = {**spec, **options}
            spec = options.pop("use")
        if kind == "model" and (file := self.model_file(spec)):
            spec = options["file"] = file
        cls = self.class_of(kind, spec)
        spec = spec if isinstance(spec, cls) else cls
        plugin = self.plugin_of(kind, cls)
        owner = f"The {kind} {plugin.name!r}"
        declared = options_of(cls)
        for key, value in options.items():
            if key in declared and (inner := declared[key].kind) and kind != "command":
                options[key] = None if value is None else self.create(inner, value)
        # What `option` declares checks itself, and a field that is not shown is no option.
        exempt = {
            f.alias for f in attrs.fields(cls) if f.init and (Option in f.metadata or not f.repr)
        }
        plain = {key: value for key, value in options.items() if key not in exempt}
        options |= checked(plain, declared, f"{owner} has")
        for key in (k for k, o in declared.items() if o.required and spec is cls):
            if key not in options:
                raise InputError(f"{owner} needs the option {key!r}.", option=key)
        try:
            if spec is cls:
                return cls(**options)
            return attrs.evolve(spec, **options) if options else spec
        except KineticsError:
            raise
        except (Exception, SystemExit) as error:
            if options and isinstance(error, TypeError | ValueError | ArithmeticError):
                reason = error.args[0] if error.args else options
                raise InputError(f"{owner} has a wrong option: {reason}") from error
            raise plugin.blame("cannot be made", error) from error

    @property
    def hooks(self) -> pluggy.PluginManager:
        """The hook manager. A host adds its own listeners with `hooks.register(module)`."""
        with self._lock:
            if self._hooks is None:
                import pluggy

                from kinetics_core import hooks

                self._hooks = pluggy.PluginManager(hooks.PROJECT)
                self._hooks.add_hookspecs(hooks)
                self._hooks.hook.register_components.call_historic(kwargs={"registry": self})
                for plugin in [p for p in self._plugins if p.kind == "hook"]:
                    self._listen(self._hooks, plugin)
            return self._hooks

    def _listen(self, manager: pluggy.PluginManager, plugin: Plugin) -> None:
        try:
            manager.register(resolve_name(str(plugin.target)), plugin.full_name)
            manager.check_pending()
        except (Exception, SystemExit) as error:
            manager.set_blocked(plugin.full_name)
            self.record(str(plugin.blame("cannot load", error)))

    def call_hook(self, name: str, **arguments: Any) -> list[Any]:
        """Call each listener on its own, so that one that fails affects only itself."""
        if self._hooks is None and not self.plugins("hook"):
            return []
        manager, answers = self.hooks, []
        listeners = getattr(manager.hook, name).get_hookimpls()
        for listener in listeners:
            others = [other.plugin for other in listeners if other is not listener]
            try:
                answers += manager.subset_hook_caller(name, others)(**arguments)
            except Cancelled:
                raise
            except (Exception, SystemExit) as error:
                self.record(f"Hook {name} of {listener.plugin_name!r} failed: {error!r}")
        return answers


@cache
def _base(kind: str) -> type:
    if kind not in KINDS:
        raise InputError(f"There is no kind of component named {kind!r}. {suggest(kind, KINDS)}")
    return resolve_name(KINDS[kind][1])


def _option(kind: str) -> str:
    """Name the option by which plugins of a kind are asked for."""
    return {"criterion": "criteria", "model": "models", "surrogate": "models"}.get(kind, kind)
