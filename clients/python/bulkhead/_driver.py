"""Joins a native runtime to an asyncio loop."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from typing import Any, ParamSpec, TypeVar

from ._library import native
from ._tasks import Tasks

P = ParamSpec("P")
T = TypeVar("T")
Resource = TypeVar("Resource", bound=AbstractAsyncContextManager[Any])


class Driver:
    def __init__(self, runtime: native.Runtime) -> None:
        self.tasks = Tasks()
        self._runtime = runtime
        self._loop = asyncio.get_running_loop()
        self._is_spinning = False
        self._is_closed = False
        self._loop.add_reader(runtime.fileno(), self._poll)

    async def wait(self, operation: Callable[..., T], *args: object) -> T:
        """Awaits an operation of the native module."""
        if asyncio.get_running_loop() is not self._loop:
            raise RuntimeError("a runtime of bulkhead.aio can be used only in the event loop that made it")
        future: asyncio.Future[T] = self._loop.create_future()
        pending = native.Pending(functools.partial(_settle, future))
        operation(*args, pending)
        if self._is_closed:
            self._poll()
        try:
            return await future
        except asyncio.CancelledError:
            pending.cancel()
            raise

    async def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._loop.remove_reader(self._runtime.fileno())
            self._runtime.close()
            self._loop.call_soon(self._poll)
        await self.tasks.cancel()
        await asyncio.to_thread(self._runtime.join)

    def _poll(self) -> None:
        try:
            self._runtime.poll()
        finally:
            # By the next turn the tasks that this woke have made their next calls, whose answers are near.
            if not self._is_spinning:
                self._is_spinning = True
                self._loop.call_soon(self._spin)

    def _spin(self) -> None:
        self._is_spinning = False
        if self._runtime.spin():
            self._poll()


def _settle(future: asyncio.Future[T], value: T, error: BaseException | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(value)
    else:
        future.set_exception(error)


class Opening(Coroutine[Any, Any, Resource]):
    """A coroutine that can also go straight into `async with`."""

    def __init__(self, coroutine: Coroutine[Any, Any, Resource]) -> None:
        self._coroutine = coroutine

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._coroutine.throw(*exception)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, Resource]:
        return self._coroutine.__await__()

    async def __aenter__(self) -> Resource:
        self._resource = await self._coroutine
        return self._resource

    async def __aexit__(self, *exception: Any) -> None:
        await self._resource.__aexit__(*exception)


def opens(function: Callable[P, Coroutine[Any, Any, Resource]]) -> Callable[P, Opening[Resource]]:
    @functools.wraps(function)
    def opening(*args: P.args, **kwargs: P.kwargs) -> Opening[Resource]:
        return Opening(function(*args, **kwargs))

    return opening
