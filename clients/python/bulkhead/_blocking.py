"""The blocking API. Each method is one operation of the native module, as in aio.py."""

import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from ._host import Responder
from ._library import native
from ._limits import Limits
from ._options import (
    CommonOptions,
    SandboxOptions,
    Spec,
    StartOptions,
    StrPath,
    TemplateOptions,
    connect_runtime,
    read_globals,
    read_list,
    read_names,
    read_spec,
    start_runtime,
)
from ._tasks import BackgroundTasks
from ._types import ExecResult, Outcome, Stats, Usage
from ._typing import Self, Unpack

_RUN, _EVAL, _LOAD, _CALL = native.Kind.RUN, native.Kind.EVAL, native.Kind.LOAD, native.Kind.CALL
_DRAIN_PERIOD = 0.002


class _Closing:
    def close(self) -> object:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Files:
    """A sandbox's private folder. These do not wait for calls, and raise an OSError as `open` would."""

    def __init__(self, sandbox: native.Sandbox) -> None:
        self._act = sandbox.file

    def read(self, name: str) -> bytes:
        return self._act(native.FileAction.READ, name, b"")

    def write(self, name: str, contents: str | bytes) -> None:
        """Makes the folders on the way to it."""
        self._act(native.FileAction.WRITE, name, contents)

    def remove(self, name: str) -> None:
        """A file, or a folder with all that is in it."""
        self._act(native.FileAction.REMOVE, name, b"")

    def list(self, folder: str = ".") -> list[str]:
        """The names of all the files below a folder."""
        return read_names(self._act(native.FileAction.LIST, folder, b""))


class Sandbox(_Closing):
    """One sealed process. A call that fails raises a SandboxError. Ctrl-C ends a call as a limit on time would."""

    def __init__(self, sandbox: native.Sandbox, host: Responder, runtime: "Runtime") -> None:
        self._native = sandbox
        self._call = host.call_blocking
        self._runtime = runtime
        host.owner = weakref.ref(self)

    @property
    def files(self) -> Files:
        """Its private folder, which the option `files` gives it."""
        return Files(self._native)

    def eval(
        self,
        source: str,
        *,
        globals: Mapping[str, object] | None = None,
        filename: str = "",
        limits: Limits | None = None,
    ) -> Any:
        """Runs a cell, as a notebook does. At a limit on time or output the sandbox keeps its state."""
        return self._call(self._native, _EVAL, filename, source, read_globals(globals), limits)

    def run(
        self,
        source: str,
        *,
        globals: Mapping[str, object] | None = None,
        filename: str = "",
        limits: Limits | None = None,
    ) -> Any:
        """Runs the body of an async function, and returns what that returns."""
        return self._call(self._native, _RUN, filename, source, read_globals(globals), limits)

    def load(self, source: str, *, filename: str = "", limits: Limits | None = None) -> None:
        """Runs a script or module, whose declarations and exports stay."""
        self._call(self._native, _LOAD, filename, source, None, limits)

    def call(self, name: str, /, *args: object, limits: Limits | None = None) -> Any:
        """Calls a function that is global or exported."""
        return self._call(self._native, _CALL, name, "", args, limits)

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
        spec = self._runtime._prepare(options)
        return Sandbox(self._native.spawn(spec), spec.host, self._runtime)

    def close(self) -> Outcome:
        """Its sandboxes live on."""
        return self._native.close()


class Runtime(_Closing):
    """A connection to a supervisor. Any number of threads may use it."""

    def __init__(self, runtime: native.Runtime) -> None:
        self._native = runtime
        self._tasks = BackgroundTasks()
        self._serving = native.Pending(lambda _value, _error: None)
        self._has_no_thread = threading.Lock()

    def __del__(self) -> None:
        self._tasks.cancel()
        self._serving.cancel()

    def _prepare(self, options: SandboxOptions) -> Spec:
        spec = read_spec("sandbox", options, self._tasks.start)
        if spec.live and self._has_no_thread.acquire(blocking=False):
            # It runs the host functions and loggers of live sandboxes between calls.
            threading.Thread(
                target=self._native.serve, args=(self._serving,), name="bulkhead-live", daemon=True
            ).start()
        return spec

    def spawn(self, **options: Unpack[SandboxOptions]) -> Sandbox:
        spec = self._prepare(options)
        return Sandbox(self._native.spawn(spec), spec.host, self)

    def template(self, setup: str, *, filename: str = "", **options: Unpack[TemplateOptions]) -> Template:
        """Runs `setup` once. The options are those of that run."""
        return Template(self._native.template(read_spec("template", options, self._tasks.start), setup, filename), self)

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
        return self._native.exec(
            read_spec("program", options, self._tasks.start), source, stdin, read_list("args", args), filename
        )

    def stats(self) -> Stats:
        return self._native.stats()

    def close(self, *, drain_ms: float = 0) -> None:
        """Ends all its sandboxes, and a private supervisor, and cancels async host functions.

        With `drain_ms` it takes no new work, and first waits that long at most for that of other threads.
        """
        end = time.monotonic() + drain_ms / 1000
        while time.monotonic() < end and self._native.drain():
            time.sleep(_DRAIN_PERIOD)
        self._native.close()
        self._serving.cancel()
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
