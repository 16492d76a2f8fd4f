"""Remembering a result for as long as its argument lives."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

K = TypeVar("K")
V = TypeVar("V")


def remembered(function: Callable[[K], V]) -> Callable[[K], V]:
    """Cache a function of one immutable dataset, fit or set of results.

    The result must not refer to the argument, or neither is ever freed.
    """
    known: WeakKeyDictionary[K, Any] = WeakKeyDictionary()

    @wraps(function)
    def recall(key: K) -> V:
        if (found := known.get(key, known)) is known:
            found = known[key] = function(key)
        return found

    return recall
