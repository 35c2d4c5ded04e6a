"""What comes out of a sandbox. The native module makes these, with their fields in this order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Reason = Literal[
    "completed",
    "error",
    "terminated",
    "cpu",
    "timeout",
    "blocked",
    "memory",
    "output",
    "violation",
    "crashed",
    "overloaded",
]


class Log(NamedTuple):
    level: str
    """log, info, debug, warn or error."""
    text: str


@dataclass(frozen=True)
class Usage:
    """Over a sandbox's whole life, with its workers."""

    cpu_ms: float = 0
    wall_ms: float = 0
    peak_bytes: int = 0


@dataclass(frozen=True)
class Outcome(Usage):
    reason: Reason = "completed"


@dataclass(frozen=True)
class ExecResult(Outcome):
    exit_code: int = 0
    error: str | None = None
    """The uncaught error, or what stopped the program."""
    stdout_bytes: bytes = b""
    stderr_bytes: bytes = b""
    files: dict[str, bytes] | None = None
    """What its private folder has at its end, if it was given `files`."""

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")


@dataclass(frozen=True)
class Stats:
    sandboxes: int
    """Sandboxes and programs that live."""
    queued: int
    """Those that wait their turn."""
    calls: int
    """All calls so far."""
    open_calls: int
    """Those that have yet to end."""
    stops: dict[Reason, int]
    """How often so far a sandbox or program was stopped or refused, or a call interrupted."""
    memory_bytes: int
    """Of all sandboxes, templates and programs, as last measured."""


class ScriptError(Exception):
    """A JavaScript Error as a value: one that a script threw, returned, or passed to a host function."""

    def __init__(self, message: str, name: str = "Error", stack: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.name = name
        self.stack = stack
        self.cause: object = None
        self.fields: dict[str, Any] = {}
        """Its own other properties, if it was thrown."""

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


class SandboxError(Exception):
    """A call has failed.

    For "error", `name`, `message` and `stack` are the script's own. If the script did not catch a host function's
    exception, that is the `__cause__`.
    """

    def __init__(
        self,
        message: str,
        reason: Reason = "error",
        name: str = "SandboxError",
        stack: str = "",
        logs: Sequence[Log] = (),
        usage: Usage = Usage(),  # noqa: B008 (it is frozen)
        is_runtime_gone: bool = False,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.reason = reason
        self.name = name
        self.stack = stack
        self.logs = list(logs)
        self.usage = usage
        self.is_runtime_gone = is_runtime_gone
        """The supervisor has ended, so the script is not to blame."""
        self.is_sandbox_closed = False
        """False if the sandbox can take further calls, as after an error or an interruption."""
        self.thrown: Any = None
        """A copy of what the script threw. An error is a `ScriptError`, with its `fields` and `cause`."""
        self.exit_code: int | None = None
        """Set if the script has ended its sandbox with `process.exit`."""

    def _unpack_thrown(self, packed: object) -> None:
        """For the native module. ipc/embedding/frame.h has the layout, but the sandbox may have sent anything."""
        if not isinstance(packed, list) or not packed or not isinstance(packed[0], list):
            return
        self.thrown = packed[1] if len(packed) > 1 else None
        for fields in reversed(packed[0]):
            if not isinstance(fields, dict):
                continue
            message, name, stack = (fields.pop(key, "") for key in ("message", "name", "stack"))
            error = ScriptError(*(text if isinstance(text, str) else "" for text in (message, name, stack)))
            error.fields, error.cause = fields, self.thrown
            self.thrown = error

    def __str__(self) -> str:
        return f"{self.name if self.reason == 'error' else self.reason}: {self.message}"


class HostError(Exception):
    """Raise it in a host function to show the script a message. Of any other exception it learns nothing.

    Further keywords become its attributes. Those whose names have no leading underscore reach the script.
    """

    def __init__(self, message: str = "", *, name: str = "HostError", **fields: object) -> None:
        super().__init__(message)
        vars(self).update(fields)
        self.name = name


class BigInt(int):
    """An int that crosses as a BigInt, however small it is."""


@dataclass(frozen=True)
class RegExp:
    """Not a `re.Pattern`: the dialects differ, and a script's pattern could take for ever."""

    source: str
    flags: str = ""


@dataclass(frozen=True)
class Request:
    """A Request of JavaScript's. The script follows redirects itself, with a request to `fetch` for each."""

    method: str
    url: str
    headers: Mapping[str, str] | Sequence[tuple[str, str]] = ()
    """From a script, a list."""
    body: Any = None
    """As that of a Response, except that `fetch` gets bytes or None."""


@dataclass(frozen=True)
class Response:
    body: Any = None
    """Bytes, a str, an iterator or async iterable of bytes, or None. From a script it is None or a stream."""
    status: int = 200
    headers: Mapping[str, str] | Sequence[tuple[str, str]] = ()
    """From a script, a list."""
    status_text: str = ""
