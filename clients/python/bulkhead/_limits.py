"""Limits, and their form for the native module."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict


class Limits(TypedDict, total=False):
    """One that is left out keeps its default, or for a call the sandbox's value. `math.inf` turns one off."""

    cpu_ms: float
    """CPU time of a call. None by default."""
    wall_ms: float
    """Wall time of a call. 30 s by default."""
    block_ms: float
    """CPU time without a return to the event loop. None by default."""
    memory_mb: float
    """For the sandbox's life. 128 by default."""
    output_bytes: float
    """Of a call's logs, or of all that a program prints. 1 MB by default."""
    value_bytes: float
    """Of one value, in either direction. 16 MB by default."""
    host_calls: float
    """In flight at once; more wait. 64 by default."""
    contexts: float
    """The sandbox and its live workers."""
    stack_mb: float
    """The call stack, which counts towards `memory_mb`. 1 by default."""


_LIMIT_NAMES = {name: re.sub("_(.)", lambda match: match[1].upper(), name) for name in Limits.__annotations__}


def check_names(what: str, given: Mapping[str, object], known: Mapping[str, object]) -> None:
    if not isinstance(given, Mapping):
        raise TypeError(f"{what} must be a dict, not {type(given).__name__}")
    for name in given:
        if name not in known:
            raise TypeError(f"{what} can have {', '.join(known)}, and not {name!r}")


def read_limits(limits: Mapping[str, Any] | None) -> dict[str, float] | None:
    if limits is None:
        return None
    check_names("limits", limits, _LIMIT_NAMES)
    for name, value in limits.items():
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise TypeError(f"the limit {name} must be a number, or math.inf for none, not {type(value).__name__}")
    return {_LIMIT_NAMES[name]: float(value) for name, value in limits.items()}
