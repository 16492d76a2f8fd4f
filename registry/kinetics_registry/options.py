"""The options of `fit` and `compare`, checked."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import attrs

from kinetics_core import InputError, Setting
from kinetics_core.errors import suggest
from kinetics_core.inference.bootstrap import Bootstrap


def listed(value: Any) -> tuple[Any, ...]:
    """Take one thing, several or None as a tuple."""
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return tuple(value)
    return () if value is None else (value,)


def check_keys(keys: Iterable[str], known: Iterable[str], owner: str) -> None:
    """Refuse unknown options, all at once."""
    known = list(known)
    unknown = [f"{owner} no option {k!r}. {suggest(str(k), known)}" for k in keys if k not in known]
    if unknown:
        raise InputError("\n".join(unknown))


def _name(value: Any) -> str | None:
    return None if value is None else str(value).strip()


def _names(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, listed(value))))


def _whole(value: Any) -> Any:
    """Accept NumPy's integers too."""
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _by_name(value: Any) -> dict[str, Any]:
    if value is not None and not hasattr(value, "items"):
        raise InputError(
            f"fix, bounds, start and tie take values by parameter name, not {value!r}."
        )
    return {} if value is None else {str(name): item for name, item in value.items()}


@attrs.frozen
class Options:
    """How to fit. A component is a name, a table with `use`, or an object.

    `lifetime`, `fix`, `bounds`, `start`, `tie` and `share` apply to every model that has them.
    """

    lifetime: Any = None
    noise: Any = None
    estimator: Any = None
    criteria: tuple[Any, ...] = attrs.field(default=(), converter=listed)
    fix: dict[str, Any] = attrs.field(default=None, converter=_by_name)
    bounds: dict[str, Any] = attrs.field(default=None, converter=_by_name)
    start: dict[str, Any] = attrs.field(default=None, converter=_by_name)
    tie: dict[str, Any] = attrs.field(default=None, converter=_by_name)
    share: tuple[str, ...] = attrs.field(default=(), converter=_names)
    seed: Any = attrs.field(default=None, converter=_whole)
    intervals: bool = True
    control: str | None = attrs.field(default=None, converter=_name)
    conditions: Any = None
    bootstrap: Any = attrs.field(default=None, converter=_whole)
    bootstrap_method: str | None = None

    def settings(self, base: Mapping[str, Setting]) -> dict[str, Setting]:
        """Add what was fixed, bounded, started or tied to an estimator's own settings."""
        settings = dict(base)
        for name in (*self.fix, *self.bounds, *self.start, *self.tie):
            try:
                lower, upper = self.bounds.get(name, (None, None))
                asked = {"fixed": self.fix.get(name), "lower": lower, "upper": upper}
                asked |= {"start": self.start.get(name), "expr": self.tie.get(name)}
                given = {key: value for key, value in asked.items() if value is not None}
                settings[name] = attrs.evolve(base.get(name, Setting()), **given)
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError(
                    f"{name} needs a number to fix or start at, or a (lower, upper) pair: {error}"
                ) from error
            _check_setting(name, settings[name])
        return settings

    def resampling(self, default: Any) -> Bootstrap | None:
        """Return the bootstrap asked for, or else the assay's own; 0 replicates means none."""
        fields = _bootstrap_fields(default if self.intervals else None)
        fields |= _bootstrap_fields(self.bootstrap)
        if self.bootstrap_method is not None:
            fields["method"] = self.bootstrap_method
        check_keys(fields, attrs.fields_dict(Bootstrap), "The bootstrap has")
        if not fields or fields.get("replicates") == 0:
            return None
        if not self.intervals:
            raise InputError("A bootstrap gives intervals, which are turned off; drop one option.")
        if "replicates" not in fields:
            raise InputError("The bootstrap needs a number of replicates, as in --bootstrap 1000.")
        return Bootstrap(**fields)


def _check_setting(name: str, setting: Setting) -> None:
    if setting.start is not None and not math.isfinite(setting.start):
        raise InputError(f"{name} is to start at {setting.start:g}; give a finite number.")
    lower = -math.inf if setting.lower is None else setting.lower
    upper = math.inf if setting.upper is None else setting.upper
    if setting.fixed is not None and (setting.fixed < lower or setting.fixed > upper):
        raise InputError(
            f"{name} is fixed at {setting.fixed:g}, outside the bounds asked for, {lower:g} to "
            f"{upper:g}; drop one."
        )


def _bootstrap_fields(spec: Any) -> dict[str, Any]:
    if isinstance(spec, Bootstrap):
        return attrs.asdict(spec)
    return {} if spec is None else dict(spec) if isinstance(spec, Mapping) else {"replicates": spec}
