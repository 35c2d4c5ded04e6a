"""The API for asyncio: that of `bulkhead`, to be awaited. Cancelling a call ends it as a limit on time would.

async with aio.start() as runtime, runtime.spawn() as sandbox:
    await sandbox.run("return a + 1", globals={"a": 1})
"""

import asyncio
import functools
import time
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from ._borrowed import AsyncStream as Stream
from ._driver import Driver, opens
from ._host import Responder, Wait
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
from ._types import ExecResult, Outcome, Stats, Usage
from ._typing import Self, Unpack

__all__ = ["Files", "Runtime", "Sandbox", "Stream", "Template", "connect", "start"]

_RUN, _EVAL, _LOAD, _CALL = native.Kind.RUN, native.Kind.EVAL, native.Kind.LOAD, native.Kind.CALL
_DRAIN_PERIOD = 0.002


def _spec(what: str, options: Mapping[str, Any], driver: Driver) -> Spec:
    return read_spec(what, options, driver.tasks.start, driver.wait)


async def _spawn(origin: native.Runtime | native.Template, options: SandboxOptions, driver: Driver) -> "Sandbox":
    spec = _spec("sandbox", options, driver)
    return Sandbox(await driver.wait(origin.spawn, spec), spec.host, driver)


class _Closing:
    async def close(self) -> object:
        raise NotImplementedError

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class Files:
    """See `bulkhead.Files`."""

    def __init__(self, sandbox: native.Sandbox, wait: Wait) -> None:
        self._act = functools.partial(wait, sandbox.file)

    async def read(self, name: str) -> bytes:
        contents: bytes = await self._act(native.FileAction.READ, name, b"")
        return contents

    async def write(self, name: str, contents: str | bytes) -> None:
        await self._act(native.FileAction.WRITE, name, contents)

    async def remove(self, name: str) -> None:
        await self._act(native.FileAction.REMOVE, name, b"")

    async def list(self, folder: str = ".") -> list[str]:
        return read_names(await self._act(native.FileAction.LIST, folder, b""))


class Sandbox(_Closing):
    """See `bulkhead.Sandbox`. Unless it is live, calls queue in order."""

    def __init__(self, sandbox: native.Sandbox, host: Responder, driver: Driver) -> None:
        self._native = sandbox
        self._call = host.call_async
        self._wait = driver.wait
        host.owner = weakref.ref(self)

    @property
    def files(self) -> Files:
        return Files(self._native, self._wait)

    async def eval(
        self,
        source: str,
        *,
        globals: Mapping[str, object] | None = None,
        filename: str = "",
        limits: Limits | None = None,
    ) -> Any:
        return await self._call(self._native, _EVAL, filename, source, read_globals(globals), limits)

    async def run(
        self,
        source: str,
        *,
        globals: Mapping[str, object] | None = None,
        filename: str = "",
        limits: Limits | None = None,
    ) -> Any:
        return await self._call(self._native, _RUN, filename, source, read_globals(globals), limits)

    async def load(self, source: str, *, filename: str = "", limits: Limits | None = None) -> None:
        await self._call(self._native, _LOAD, filename, source, None, limits)

    async def call(self, name: str, /, *args: object, limits: Limits | None = None) -> Any:
        return await self._call(self._native, _CALL, name, "", args, limits)

    async def usage(self) -> Usage:
        return await self._wait(self._native.usage)

    async def close(self) -> Outcome:
        return await self._wait(self._native.close)

    @property
    def closed(self) -> bool:
        return self._native.is_closed()


class Template(_Closing):
    """See `bulkhead.Template`."""

    def __init__(self, template: native.Template, driver: Driver) -> None:
        self._native = template
        self._driver = driver

    @opens
    async def spawn(self, **options: Unpack[SandboxOptions]) -> Sandbox:
        return await _spawn(self._native, options, self._driver)

    async def close(self) -> Outcome:
        return await self._driver.wait(self._native.close)


class Runtime(_Closing):
    """See `bulkhead.Runtime`. It belongs to the event loop that made it."""

    def __init__(self, runtime: native.Runtime) -> None:
        self._native = runtime
        self._driver = Driver(runtime)

    @opens
    async def spawn(self, **options: Unpack[SandboxOptions]) -> Sandbox:
        return await _spawn(self._native, options, self._driver)

    @opens
    async def template(self, setup: str, *, filename: str = "", **options: Unpack[TemplateOptions]) -> Template:
        spec = _spec("template", options, self._driver)
        return Template(await self._driver.wait(self._native.template, spec, setup, filename), self._driver)

    async def exec(
        self,
        source: str,
        *,
        stdin: str | bytes = b"",
        args: Iterable[str] = (),
        filename: str = "",
        **options: Unpack[CommonOptions],
    ) -> ExecResult:
        spec = _spec("program", options, self._driver)
        return await self._driver.wait(self._native.exec, spec, source, stdin, read_list("args", args), filename)

    def stats(self) -> Stats:
        return self._native.stats()

    async def close(self, *, drain_ms: float = 0) -> None:
        end = time.monotonic() + drain_ms / 1000
        while time.monotonic() < end and self._native.drain():
            await asyncio.sleep(_DRAIN_PERIOD)
        await self._driver.close()

    @property
    def pid(self) -> int:
        return self._native.pid()


@opens
async def start(**options: Unpack[StartOptions]) -> Runtime:
    """See `bulkhead.start`."""
    return Runtime(await asyncio.to_thread(start_runtime, options))


@opens
async def connect(path: StrPath | None = None) -> Runtime:
    """See `bulkhead.connect`."""
    return Runtime(await asyncio.to_thread(connect_runtime, path))
