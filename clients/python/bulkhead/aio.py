"""The API for asyncio: that of `bulkhead`, to be awaited. Cancelling a call that has begun stops its sandbox.

async with aio.start() as runtime, runtime.spawn() as sandbox:
    await sandbox.run("return a + 1", globals={"a": 1})
"""

import asyncio
from collections.abc import Iterable, Mapping
from contextvars import copy_context
from typing import Any

from ._driver import Driver, opens
from ._library import native
from ._options import (
    CommonOptions,
    Limits,
    SandboxOptions,
    Spec,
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
from ._types import ExecResult, Outcome, Usage
from ._typing import Self, Unpack

__all__ = ["Runtime", "Sandbox", "Template", "connect", "start"]

_RUN, _LOAD, _CALL = native.Kind.RUN, native.Kind.LOAD, native.Kind.CALL


def _spec(options: SandboxOptions, driver: Driver) -> Spec:
    return sandbox_spec(options, driver.tasks.start, copy_context())


class _Closing:
    async def close(self) -> object:
        raise NotImplementedError

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class Sandbox(_Closing):
    """See `bulkhead.Sandbox`. Calls queue in order."""

    def __init__(self, sandbox: native.Sandbox, driver: Driver) -> None:
        self._native = sandbox
        self._wait = driver.wait

    async def run(
        self,
        source: str,
        *,
        globals: Mapping[str, object] | None = None,
        filename: str = "",
        limits: Limits | None = None,
    ) -> Any:
        return await self._wait(self._native.call, _RUN, filename, source, read_globals(globals), read_limits(limits))

    async def load(self, source: str, *, filename: str = "", limits: Limits | None = None) -> None:
        await self._wait(self._native.call, _LOAD, filename, source, None, read_limits(limits))

    async def call(self, name: str, /, *args: object, limits: Limits | None = None) -> Any:
        return await self._wait(self._native.call, _CALL, name, "", args, read_limits(limits))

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
        return Sandbox(await self._driver.wait(self._native.spawn, _spec(options, self._driver)), self._driver)

    async def close(self) -> Outcome:
        return await self._driver.wait(self._native.close)


class Runtime(_Closing):
    """See `bulkhead.Runtime`. It belongs to the event loop that made it."""

    def __init__(self, runtime: native.Runtime) -> None:
        self._native = runtime
        self._driver = Driver(runtime)

    @opens
    async def spawn(self, **options: Unpack[SandboxOptions]) -> Sandbox:
        return Sandbox(await self._driver.wait(self._native.spawn, _spec(options, self._driver)), self._driver)

    @opens
    async def template(self, setup: str, *, filename: str = "", **options: Unpack[SandboxOptions]) -> Template:
        spec = _spec(options, self._driver)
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
        spec = program_spec(options)
        return await self._driver.wait(self._native.exec, spec, source, stdin, read_list("args", args), filename)

    async def close(self) -> None:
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
