"""Answers what a script asks of its host. native/host.cc calls a `Responder`."""

import asyncio
import concurrent.futures
import inspect
import logging
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextvars import Context
from typing import Any

from ._library import native
from ._types import HostError, Request, Response

Schedule = Callable[[Coroutine[Any, Any, None]], object]
"""Runs a coroutine in the background."""

_Answer = Callable[[native.Reply, Any], None]

_PLAIN = frozenset({type(None), bool, int, float, str, bytes, list, tuple, dict})


def _answer_fetch(reply: native.Reply, response: Response) -> None:
    if not isinstance(response, Response):
        raise TypeError(f"fetch must return a bulkhead.Response, not {type(response).__name__}")
    headers = response.headers.items() if isinstance(response.headers, Mapping) else response.headers
    reply.response(response.status, response.status_text, list(headers), response.body)


def _fail(reply: native.Reply, error: BaseException) -> None:
    if isinstance(error, HostError):
        fields = {key: value for key, value in vars(error).items() if key != "name" and not key.startswith("_")}
        reply.fail(error, str(error.name), str(error), fields)
    else:
        reply.fail(error)


def _when_room(reply: native.Reply, answer: _Answer, value: object) -> None:
    """Answers once the sandbox has read enough of its earlier answers."""

    def give() -> None:
        try:
            answer(reply, value)
        except Exception as error:
            _fail(reply, error)

    if reply.has_room():
        give()
    else:
        reply.on_room(give)


async def _answer_later(result: Any, reply: native.Reply, answer: _Answer) -> None:
    try:
        value = await (asyncio.wrap_future(result) if isinstance(result, concurrent.futures.Future) else result)
        _when_room(reply, answer, value)
    except BaseException as error:
        _when_room(reply, _fail, error)
        if not isinstance(error, Exception):
            raise


if sys.version_info >= (3, 11):
    from operator import call as _call
else:

    def _call(function: Callable[..., object], *args: object) -> object:
        return function(*args)


class Responder:
    def __init__(
        self,
        functions: Mapping[str, Callable[..., object]] | None,
        find_module: Callable[[str], object] | None,
        on_fetch: Callable[[Request], object] | None,
        on_log: Callable[[str, str], object] | None,
        schedule: Schedule,
        context: Context | None,
    ) -> None:
        """Callbacks run in `context`, or else in that of the thread that waits."""
        functions = {} if functions is None else functions
        if not isinstance(functions, Mapping):
            raise TypeError(f"host must be a dict of functions, not {type(functions).__name__}")
        for name, callback in (("modules", find_module), ("fetch", on_fetch), ("on_log", on_log)):
            if callback is not None and not callable(callback):
                raise TypeError(f"{name} must be a function, not {type(callback).__name__}")
        for name, function in functions.items():
            if not callable(function):
                raise TypeError(f"host[{name!r}] must be a function, not {type(function).__name__}")
        if inspect.iscoroutinefunction(on_log):
            raise TypeError("on_log must not be async, since lines come in order and nothing waits for it")
        self.signatures = [(name, inspect.iscoroutinefunction(function)) for name, function in functions.items()]
        self.find_module: Any = find_module
        self.on_fetch: Any = on_fetch
        self.on_log: Any = on_log
        self._functions = list(functions.values())
        self._schedule = schedule
        self._enter: Callable[..., object] = _call if context is None else context.run

    def call(self, index: int, args: list[object], reply: native.Reply) -> None:
        self._enter(self._serve, self._functions[index], args, reply, native.Reply.value)

    def load_module(self, name: str, reply: native.Reply) -> None:
        self._enter(self._serve, self.find_module, (name,), reply, native.Reply.module)

    def fetch(self, request: Request, reply: native.Reply) -> None:
        self._enter(self._serve, self.on_fetch, (request,), reply, _answer_fetch)

    def log(self, level: str, text: str) -> None:
        try:
            self._enter(self.on_log, level, text)
        except Exception:
            logging.getLogger("bulkhead").exception("on_log failed")

    def _serve(
        self, function: Callable[..., Any], args: Sequence[object], reply: native.Reply, answer: _Answer
    ) -> None:
        """What is not an Exception, such as a KeyboardInterrupt, is left to reach the caller."""
        try:
            result = function(*args)
            if type(result) in _PLAIN or not (
                inspect.isawaitable(result) or isinstance(result, concurrent.futures.Future)
            ):
                answer(reply, result)
            else:
                reply.defer()
                self._schedule(_answer_later(result, reply, answer))
        except Exception as error:
            _fail(reply, error)
