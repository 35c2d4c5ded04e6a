"""The functions, streams, requests and responses in values: `LinkKind` in ipc/embedding/frame.capnp."""

import contextlib
import os
from collections.abc import AsyncIterable, Callable, Coroutine, Iterator, Mapping
from typing import Any

from ._library import native
from ._types import Request, Response
from ._values import Converter, Exposed, describe

Schedule = Callable[[Coroutine[Any, Any, None]], object]
"""Runs a coroutine in the background."""

_FUNCTION, _STREAM, _REQUEST, _RESPONSE = range(4)
_LONGEST_BODY_CHUNK = 256 * 1024
_END = object()


class LentStream:
    """An iterator or async iterable of the host's, which a script reads."""

    def __init__(self, source: Iterator[object] | AsyncIterable[object], is_body: bool) -> None:
        self._is_async = isinstance(source, AsyncIterable)
        self._source: Any = aiter(source) if isinstance(source, AsyncIterable) else source
        self._is_body = is_body
        self._rest: memoryview | None = None

    def pull(self, max_value_bytes: int) -> object:
        """Gives the list of its next chunk, or an empty one at its end, or an awaitable of that."""
        if self._rest:
            return self._to_list(self._rest, max_value_bytes)
        if self._is_async:
            return self._pull_later(max_value_bytes)
        return self._to_list(next(self._source, _END), max_value_bytes)

    def cancel(self, schedule: Schedule) -> None:
        if hasattr(self._source, "aclose"):
            schedule(self._close_later())
        elif hasattr(self._source, "close"):
            with contextlib.suppress(Exception):
                self._source.close()

    async def _pull_later(self, max_value_bytes: int) -> list[object]:
        return self._to_list(await anext(self._source, _END), max_value_bytes)

    async def _close_later(self) -> None:
        with contextlib.suppress(Exception):
            await self._source.aclose()

    def _to_list(self, chunk: Any, max_value_bytes: int) -> list[object]:
        if chunk is _END or not self._is_body:
            return [] if chunk is _END else [chunk]
        whole = memoryview(chunk.encode() if isinstance(chunk, str) else chunk).cast("B")
        longest = min(_LONGEST_BODY_CHUNK, max_value_bytes // 2 + 1)
        self._rest = whole[longest:] if len(whole) > longest else None
        return [chunk if type(chunk) is bytes and self._rest is None else bytes(whole[:longest])]


class Packer:
    """Writes one value for native/encode.cc."""

    def __init__(self, links: "Links") -> None:
        self.marker = f"\0{os.urandom(8).hex()}:"
        self.parts: list[object] = []
        self._links = links
        self._loans: dict[int, object] = {}
        self._seen: dict[int, tuple[object, str]] = {}

    def describe(self, value: object) -> tuple[object, ...]:
        description = self._links.describe(value)
        if description[0] != "link":
            return description
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"{self.marker}{len(self.parts)}"
            self.parts.append(self._part_of(value))
        return "same", self._seen[id(value)][1]

    def lend(self) -> list[tuple[int, bool]]:
        """Once all of the value is known to cross."""
        self._links.lend(self._loans)
        return [(link, isinstance(loan, LentStream)) for link, loan in self._loans.items()]

    def _add(self, loan: object) -> int:
        link = self._links.next_link()
        self._loans[link] = loan
        return link

    def _part_of(self, value: Any) -> tuple[object, ...]:
        if isinstance(value, Exposed):
            return _FUNCTION, self._add(value.function)
        if not isinstance(value, Request | Response):
            return _STREAM, self._add(LentStream(value, is_body=False)), True
        pairs = value.headers.items() if isinstance(value.headers, Mapping) else value.headers
        headers = [(name, text) for name, text in pairs]
        if not all(isinstance(text, str) for header in headers for text in header):
            raise TypeError("a header's name and value must be str")
        if isinstance(value, Request):
            return _REQUEST, value.method, value.url, headers, self._body(value.body)
        return _RESPONSE, int(value.status), value.status_text, headers, self._body(value.body)

    def _body(self, body: Any) -> object:
        if body is None:
            return None
        if isinstance(body, str | bytes | bytearray | memoryview):
            whole = body.encode(errors="replace") if isinstance(body, str) else bytes(body)
            if len(whole) <= _LONGEST_BODY_CHUNK:
                return whole
            body = [whole]
        return self._add(LentStream(body if isinstance(body, AsyncIterable) else iter(body), is_body=True))


def _replace_in(whole: object, marker: str, revived: list[object]) -> object:
    """In place, since the value is new. It may be deep, and have cycles."""

    def replacement(part: Any) -> object:
        return revived[int(part[len(marker) :])] if type(part) is str and part.startswith(marker) else part

    root = [whole]
    to_visit: list[Any] = [root]
    seen: set[int] = set()
    while to_visit:
        container = to_visit.pop()
        if type(container) not in (list, dict, set) or id(container) in seen:
            continue
        seen.add(id(container))
        if type(container) is list:
            to_visit += container
            container[:] = map(replacement, container)
            continue
        if type(container) is dict:
            to_visit += container.values()
            contents: list[Any] = [(replacement(key), replacement(part)) for key, part in container.items()]
        else:
            contents = [replacement(part) for part in container]
        container.clear()
        container.update(contents)
    return root[0]


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("it is no string")
    return value


class Links:
    """Those of one sandbox. native/ calls its methods as it writes and reads values."""

    def __init__(self, schedule: Schedule, converter: Converter | None) -> None:
        self._schedule = schedule
        self._converter = converter
        self._lent: dict[int, Any] = {}
        self._last_link = 0
        self._is_over = False

    # The host's

    def describe(self, value: object) -> tuple[object, ...]:
        return describe(value, self._converter)

    def packer(self) -> Packer:
        return Packer(self)

    def next_link(self) -> int:
        while True:
            link = self._last_link = self._last_link % 2**30 + 1
            if link not in self._lent:
                return link

    def lend(self, loans: Mapping[int, object]) -> None:
        self._lent.update(loans)
        if self._is_over:
            self.end()

    def release(self, link: int) -> None:
        lent = self._lent.pop(link, None)
        if isinstance(lent, LentStream):
            lent.cancel(self._schedule)

    def end(self) -> None:
        self._is_over = True
        for link in list(self._lent):
            self.release(link)

    # The script's. It chose all that describes them, and any Exception says that they are malformed.

    def make_callback(self, link: native.Link, identity: int) -> object:
        raise NotImplementedError

    def make_stream(self, source: native.Link | bytes) -> object:
        raise NotImplementedError

    def revive(self, whole: Any, handles: list[native.Link]) -> object:
        value, marker, parts = whole
        links = dict(enumerate(handles))
        return _replace_in(value, _text(marker), [self._revive(part, links) for part in parts])

    def _revive(self, part: Any, links: dict[int, native.Link]) -> object:
        kind, first, second, *rest = part
        if kind == _FUNCTION:
            return self.make_callback(links.pop(first), int(second))
        if kind == _STREAM:
            return self.make_stream(links.pop(first))
        pairs, body = rest
        headers = [(_text(name), _text(text)) for name, text in pairs]
        if isinstance(body, str):
            body = body.encode(errors="replace")
        if body is not None:
            body = self.make_stream(body if isinstance(body, bytes) else links.pop(body))
        if kind == _REQUEST:
            return Request(_text(first), _text(second), headers, body)
        return Response(body, int(first), headers, _text(second))
