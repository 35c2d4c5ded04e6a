"""The keyword arguments of both APIs, and their form for the native module."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import Context
from typing import Any, NamedTuple, TypedDict, TypeVar

from ._host import Responder, Schedule
from ._library import PROGRAM, native
from ._types import Request, Response

T = TypeVar("T")
StrPath = str | os.PathLike[str]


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


class Permissions(TypedDict, total=False):
    """What is not listed is denied. Paths start from `cwd`."""

    read: Iterable[StrPath]
    write: Iterable[StrPath]
    net: Iterable[str]
    listen: Iterable[str]
    env: Iterable[str]
    imports: Iterable[StrPath]


class StartOptions(TypedDict, total=False):
    program: StrPath | None
    """The `bulkhead` program. By default $BULKHEAD_PROGRAM, or else the one in this package."""
    max_sandboxes: int | None
    """Sandboxes and programs that live at once. More wait their turn."""
    max_queue: int | None
    """How many may wait. One more fails as "overloaded"."""


class CommonOptions(TypedDict, total=False):
    limits: Limits | None
    permissions: Permissions | None
    cwd: StrPath | None
    env: Mapping[str, str] | None
    """What `process.env` shows."""
    name: str | None
    """For `bulkhead ps`."""


class SandboxOptions(CommonOptions, total=False):
    host: Mapping[str, Callable[..., object]] | None
    """The functions of the script's global `host`. One that is async, or returns a future, gives it a promise."""
    modules: Mapping[str, str] | Callable[[str], str | Awaitable[str | None] | None] | None
    """Sources by name, or a function that gives the source for a name, or None."""
    fetch: Callable[[Request], Response | Awaitable[Response]] | None
    on_log: Callable[[str, str], object] | None
    """Is called with the level and the text."""


class Spec(NamedTuple):
    """What `readOptions` in native/module.cc takes."""

    limits: dict[str, float] | None
    permissions: dict[str, list[bytes]]
    cwd: bytes
    env: dict[str, str]
    name: str
    modules: dict[str, str]
    host: Responder | None


_LIMIT_NAMES = {name: re.sub("_(.)", lambda match: match[1].upper(), name) for name in Limits.__annotations__}


def _check_names(what: str, given: Mapping[str, object], known: Mapping[str, object]) -> None:
    if not isinstance(given, Mapping):
        raise TypeError(f"{what} must be a dict, not {type(given).__name__}")
    for name in given:
        if name not in known:
            raise TypeError(f"{what} can have {', '.join(known)}, and not {name!r}")


def read_list(what: str, items: Iterable[T]) -> list[T]:
    """Refuses a lone string, which as a permission would grant each of its letters, such as "/"."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list, not {type(items).__name__}")
    return list(items)


def read_limits(limits: Mapping[str, Any] | None) -> dict[str, float] | None:
    if limits is None:
        return None
    _check_names("limits", limits, _LIMIT_NAMES)
    for name, value in limits.items():
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise TypeError(f"the limit {name} must be a number, or math.inf for none, not {type(value).__name__}")
    return {_LIMIT_NAMES[name]: float(value) for name, value in limits.items()}


def read_globals(values: Mapping[str, object] | None) -> dict[str, object] | None:
    if values is None:
        return None
    if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
        raise TypeError("globals must be a dict whose keys are str")
    return dict(values)


def _read(options: Mapping[str, Any], modules: dict[str, str], host: Responder | None) -> Spec:
    permissions = options.get("permissions") or {}
    _check_names("permissions", permissions, Permissions.__annotations__)
    return Spec(
        limits=read_limits(options.get("limits")),
        permissions={
            name: [os.fsencode(item) for item in read_list(f"the permission {name}", items)]
            for name, items in permissions.items()
        },
        cwd=os.fsencode(options.get("cwd") or ""),
        env=dict(options.get("env") or {}),
        name=options.get("name") or "",
        modules=modules,
        host=host,
    )


def program_spec(options: CommonOptions) -> Spec:
    _check_names("the options of a program", options, CommonOptions.__annotations__)
    return _read(options, {}, None)


def sandbox_spec(options: SandboxOptions, schedule: Schedule, context: Context | None = None) -> Spec:
    _check_names("the options of a sandbox", options, SandboxOptions.__annotations__)
    modules = options.get("modules")
    sources, find_module = (dict(modules), None) if isinstance(modules, Mapping) else ({}, modules)
    callbacks = options.get("host"), find_module, options.get("fetch"), options.get("on_log")
    is_needed = any(callback is not None for callback in callbacks)
    return _read(options, sources, Responder(*callbacks, schedule, context) if is_needed else None)


def start_runtime(options: StartOptions) -> native.Runtime:
    _check_names("the options of a runtime", options, StartOptions.__annotations__)
    program = os.fsencode(options.get("program") or os.environ.get("BULKHEAD_PROGRAM") or PROGRAM)
    return native.start(program, options.get("max_sandboxes"), options.get("max_queue"))


def connect_runtime(path: StrPath | None) -> native.Runtime:
    return native.connect(os.fsencode(path or ""))
