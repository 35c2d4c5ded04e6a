"""The keyword arguments of both APIs, and their form for the native module."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypedDict, TypeVar

from ._host import Responder, Wait
from ._library import PROGRAM, native
from ._limits import Limits, check_names, read_limits
from ._links import Schedule
from ._types import Request, Response
from ._values import Converter

T = TypeVar("T")
StrPath = str | os.PathLike[str]


class Permissions(TypedDict, total=False):
    """What is not listed is denied. Paths start from `cwd`."""

    read: Iterable[StrPath]
    write: Iterable[StrPath]
    net: Iterable[str]
    listen: Iterable[str]
    env: Iterable[str]
    imports: Iterable[StrPath]


Packages = TypedDict("Packages", {"from": StrPath, "allow": Iterable[str]})
"""The npm packages that a script may import, from a folder that has a `node_modules`."""

HostFunctions = Mapping[str, "Callable[..., object] | HostFunctions"]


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
    node: bool
    """Runs the script on Node.js itself. A template's sandboxes are of its kind."""
    files: Mapping[str, str | bytes] | None
    """What a private folder in memory starts with. That is then the script's current folder."""
    packages: Packages | None
    converter: Converter | None
    """Gives what to send in place of a value that JavaScript has no form of, or NotImplemented."""
    host: HostFunctions | None
    """The script's global `host`: functions and dicts of them. One that is async or gives a future gives a promise."""
    modules: Mapping[str, str] | Callable[[str], str | Awaitable[str | None] | None] | None
    """Sources by name, or a function that gives the source for a name, or None."""
    fetch: Callable[[Request], Response | Awaitable[Response]] | None


class TemplateOptions(CommonOptions, total=False):
    on_log: Callable[[str, str], object] | None
    """Is called with the level and the text."""


class SandboxOptions(TemplateOptions, total=False):
    live: bool
    """Its event loop turns between calls, calls overlap, and host functions may call back in."""


class Spec(NamedTuple):
    """What `readOptions` in native/module.cc takes."""

    limits: dict[str, float] | None
    permissions: dict[str, list[bytes]]
    cwd: bytes
    env: dict[str, str]
    name: str
    modules: dict[str, str]
    host: Responder
    node: bool
    live: bool
    files: dict[str, str | bytes] | None
    packages: tuple[bytes, list[str]] | None


def read_list(what: str, items: Iterable[T]) -> list[T]:
    """Refuses a lone string, which as a permission would grant each of its letters, such as "/"."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise TypeError(f"{what} must be a list, not {type(items).__name__}")
    return list(items)


def read_globals(values: Mapping[str, object] | None) -> dict[str, object] | None:
    if values is None:
        return None
    if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
        raise TypeError("globals must be a dict whose keys are str")
    return dict(values)


def _read_flag(options: Mapping[str, Any], name: str) -> bool:
    flag = options.get(name, False)
    if not isinstance(flag, bool):
        raise TypeError(f"{name} must be True or False, not {type(flag).__name__}")
    return flag


def _read_packages(packages: Mapping[str, Any] | None) -> tuple[bytes, list[str]] | None:
    if packages is None:
        return None
    check_names("packages", packages, Packages.__annotations__)
    if len(packages) < len(Packages.__annotations__):
        raise TypeError("packages must have from and allow")
    return os.fsencode(packages["from"]), read_list("allow in packages", packages["allow"])


_NAMES = {
    "sandbox": SandboxOptions.__annotations__,
    "template": TemplateOptions.__annotations__,
    "program": CommonOptions.__annotations__,
}


def read_spec(what: str, options: Mapping[str, Any], schedule: Schedule, wait: Wait | None = None) -> Spec:
    check_names(f"the options of a {what}", options, _NAMES[what])
    modules, files = options.get("modules"), options.get("files")
    if files is not None and not isinstance(files, Mapping):
        raise TypeError(f"files must be a dict, not {type(files).__name__}")
    permissions = options.get("permissions") or {}
    check_names("permissions", permissions, Permissions.__annotations__)
    return Spec(
        limits=read_limits(options.get("limits")),
        permissions={
            name: [os.fsencode(item) for item in read_list(f"the permission {name}", items)]
            for name, items in permissions.items()
        },
        cwd=os.fsencode(options.get("cwd") or ""),
        env=dict(options.get("env") or {}),
        name=options.get("name") or "",
        modules=dict(modules) if isinstance(modules, Mapping) else {},
        host=Responder(options, schedule, wait),
        node=_read_flag(options, "node"),
        live=_read_flag(options, "live"),
        files=None if files is None else dict(files),
        packages=_read_packages(options.get("packages")),
    )


def read_names(listed: bytes) -> list[str]:
    """Of the native module's list of files."""
    return listed.decode(errors="replace").split("\0")[:-1]


def start_runtime(options: StartOptions) -> native.Runtime:
    check_names("the options of a runtime", options, StartOptions.__annotations__)
    program = os.fsencode(options.get("program") or os.environ.get("BULKHEAD_PROGRAM") or PROGRAM)
    return native.start(program, options.get("max_sandboxes"), options.get("max_queue"))


def connect_runtime(path: StrPath | None) -> native.Runtime:
    return native.connect(os.fsencode(path or ""))
