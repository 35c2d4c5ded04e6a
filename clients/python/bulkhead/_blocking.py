"""The blocking API. Each method is one operation of the native module, as in aio.py."""

from collections.abc import Iterable, Mapping
from typing import Any

from ._library import native
from ._options import (
    CommonOptions,
    Limits,
    SandboxOptions,
    StartOptions,
    StrPath,
    connect_runtime,
    program_spec,
    read_globals,
    read_limits,
    read_list,
    sandbox_spec,
    start_runtime,
)
from ._tasks import BackgroundTasks
from ._types import ExecResult, Outcome, Usage
from ._typing import Self, Unpack

_RUN, _LOAD, _CALL = native.Kind.RUN, native.Kind.LOAD, native.Kind.CALL


class _Closing:
    def close(self) -> object:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Sandbox(_Closing):
    """One sealed process. A call that fails raises a SandboxError, and one that is interrupted stops the sandbox."""

    def __init__(self, sandbox: native.Sandbox, runtime: "Runtime") -> None:
        self._native = sandbox
        self._runtime = runtime

    def run(
        self,
        source: str,
        *,
        globals: Mapping[str, object] | None = None,
        filename: str = "",
        limits: Limits | None = None,
    ) -> Any:
        """Runs the body of an async function, and returns what that returns."""
        return self._native.call(_RUN, filename, source, read_globals(globals), read_limits(limits))

    def load(self, source: str, *, filename: str = "", limits: Limits | None = None) -> None:
        """Runs a script or module, whose declarations and exports stay."""
        self._native.call(_LOAD, filename, source, None, read_limits(limits))

    def call(self, name: str, /, *args: object, limits: Limits | None = None) -> Any:
        """Calls a function that is global or exported."""
        return self._native.call(_CALL, name, "", args, read_limits(limits))

    def usage(self) -> Usage:
        return self._native.usage()

    def close(self) -> Outcome:
        """May be repeated, and called from another thread to stop a call."""
        return self._native.close()

    @property
    def closed(self) -> bool:
        return self._native.is_closed()


class Template(_Closing):
    """What a setup has left, of which each sandbox is a fresh copy."""

    def __init__(self, template: native.Template, runtime: "Runtime") -> None:
        self._native = template
        self._runtime = runtime

    def spawn(self, **options: Unpack[SandboxOptions]) -> Sandbox:
        """The sandbox takes none of its options from the template."""
        return Sandbox(self._native.spawn(sandbox_spec(options, self._runtime._tasks.start)), self._runtime)

    def close(self) -> Outcome:
        """Its sandboxes live on."""
        return self._native.close()


class Runtime(_Closing):
    """A connection to a supervisor. Any number of threads may use it."""

    def __init__(self, runtime: native.Runtime) -> None:
        self._native = runtime
        self._tasks = BackgroundTasks()

    def __del__(self) -> None:
        self._tasks.cancel()

    def spawn(self, **options: Unpack[SandboxOptions]) -> Sandbox:
        return Sandbox(self._native.spawn(sandbox_spec(options, self._tasks.start)), self)

    def template(self, setup: str, *, filename: str = "", **options: Unpack[SandboxOptions]) -> Template:
        """Runs `setup` once. The options are those of that run."""
        return Template(self._native.template(sandbox_spec(options, self._tasks.start), setup, filename), self)

    def exec(
        self,
        source: str,
        *,
        stdin: str | bytes = b"",
        args: Iterable[str] = (),
        filename: str = "",
        **options: Unpack[CommonOptions],
    ) -> ExecResult:
        """Runs a whole program. However it ends is in the result, and is not raised."""
        return self._native.exec(program_spec(options), source, stdin, read_list("args", args), filename)

    def close(self) -> None:
        """Ends all its sandboxes, and a private supervisor, and cancels async host functions."""
        self._native.close()
        self._tasks.cancel()
        self._native.join()

    @property
    def pid(self) -> int:
        """The supervisor's."""
        return self._native.pid()


def start(**options: Unpack[StartOptions]) -> Runtime:
    """Starts a private supervisor, which ends with this process."""
    return Runtime(start_runtime(options))


def connect(path: StrPath | None = None) -> Runtime:
    """Joins a `bulkhead serve`, at its default socket unless a path is given."""
    return Runtime(connect_runtime(path))
