"""A script's functions and streams, as its host has them. Each keeps its sandbox open."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Mapping
from typing import Any

from ._library import native
from ._types import SandboxError
from ._typing import Self

Invoke = Callable[[native.Link, native.Kind, object, Mapping[str, Any] | None], Any]
"""Makes a call with that value and those limits. For `bulkhead.aio` it gives an awaitable."""


class Callback:
    """A function of a script's. Each use is a call, which for `bulkhead.aio` is to be awaited."""

    def __init__(self, link: native.Link, invoke: Invoke) -> None:
        self._link = link
        self._invoke = invoke

    def __call__(self, *args: object, limits: Mapping[str, Any] | None = None) -> Any:
        return self._invoke(self._link, native.Kind.INVOKE, args, limits)


class _Chunks:
    def __init__(self, source: native.Link | bytes, invoke: Invoke) -> None:
        self.whole = source if isinstance(source, bytes) else None
        """A short body that has come with its message, until it is read."""
        self._link = None if isinstance(source, bytes) else source
        self._invoke = invoke

    def _take_whole(self) -> list[object]:
        whole, self.whole = self.whole, None
        return [whole] if whole else []


class Stream(_Chunks):
    """A ReadableStream or async iterable of a script's. Each chunk is a call."""

    def __init__(self, source: native.Link | bytes, invoke: Invoke) -> None:
        super().__init__(source, invoke)
        self._one_at_a_time = threading.Lock()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with self._one_at_a_time:
            chunk = self._invoke(self._link, native.Kind.PULL, None, None) if self._link else self._take_whole()
        if isinstance(chunk, list) and chunk:
            return chunk[0]
        self._link = None
        raise StopIteration

    def read(self) -> bytes:
        """All the rest of a stream of bytes."""
        return b"".join(self)

    def close(self) -> None:
        link, self._link, self.whole = self._link, None, None
        if link:
            with contextlib.suppress(SandboxError):
                self._invoke(link, native.Kind.CANCEL, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncStream(_Chunks):
    """The same for `bulkhead.aio`."""

    def __init__(self, source: native.Link | bytes, invoke: Invoke) -> None:
        super().__init__(source, invoke)
        self._one_at_a_time = asyncio.Lock()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        async with self._one_at_a_time:
            chunk = await self._invoke(self._link, native.Kind.PULL, None, None) if self._link else self._take_whole()
        if isinstance(chunk, list) and chunk:
            return chunk[0]
        self._link = None
        raise StopAsyncIteration

    async def read(self) -> bytes:
        return b"".join([chunk async for chunk in self])

    async def aclose(self) -> None:
        link, self._link, self.whole = self._link, None, None
        if link:
            with contextlib.suppress(SandboxError):
                await self._invoke(link, native.Kind.CANCEL, None, None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
