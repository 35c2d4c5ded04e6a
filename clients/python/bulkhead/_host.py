"""Answers what a script asks of its host. native/host.cc calls a `Responder`."""

import asyncio
import concurrent.futures
import contextlib
import dataclasses
import inspect
import itertools
import logging
import threading
import weakref
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextvars import Context, ContextVar, copy_context
from typing import Any

from ._borrowed import AsyncStream, Callback, Invoke, Stream
from ._library import native
from ._limits import read_limits
from ._links import Links, Schedule
from ._types import HostError, Request, Response

Wait = Callable[..., Awaitable[Any]]
"""Awaits an operation of the native module."""

_Answer = Callable[[native.Reply, Any], None]

# `Callee` in clients/cpp/core/core.h.
_FUNCTION, _LENT_FUNCTION, _LENT_STREAM, _FETCH = range(4)
_DEEPEST_GROUP = 16

current_reply: ContextVar[native.Reply | None] = ContextVar("bulkhead", default=None)
"""Of the host call whose function the running code is, or was started by."""

_PLAIN = frozenset({type(None), bool, int, float, str, bytes, list, tuple, dict})


class _Signal(threading.Event):
    def __init__(self, reply: native.Reply) -> None:
        super().__init__()
        tell = weakref.WeakMethod(self.set)
        self._watch = native.Watch(reply, lambda: (method := tell()) and method())


def call_signal() -> threading.Event:
    """For a host function: an event that is set when the call that it works for has ended, in whatever way.

    If the script has called it for no open call, that is when the sandbox has.
    """
    reply = current_reply.get()
    if reply is None:
        raise RuntimeError("call_signal() is only for a host function, and what that has started")
    return _Signal(reply)


def _answer_fetch(reply: native.Reply, response: Response) -> None:
    if not isinstance(response, Response):
        raise TypeError(f"fetch must return a bulkhead.Response, not {type(response).__name__}")
    reply.value(response)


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


def _cancel(task: "asyncio.Task[Any]") -> None:
    # Its loop may be closed.
    with contextlib.suppress(RuntimeError):
        task.get_loop().call_soon_threadsafe(task.cancel)


async def _answer_later(result: Any, reply: native.Reply, answer: _Answer) -> None:
    task: Any = asyncio.current_task()
    # Most that are ready at once are thus spared that.
    watching = task.get_loop().call_soon(reply.when_abandoned, lambda: _cancel(task))
    try:
        value = await (asyncio.wrap_future(result) if isinstance(result, concurrent.futures.Future) else result)
        _when_room(reply, answer, value)
    except BaseException as error:
        _when_room(reply, _fail, error)
        if not isinstance(error, Exception):
            raise
    finally:
        watching.cancel()


def _list_functions(group: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Callable[..., object]]]:
    """Each name has a NUL after that of each group."""
    label = "host" + "".join(f"[{name!r}]" for name in path)
    if not isinstance(group, Mapping):
        raise TypeError(
            f"{label} must be {'a function' if path else 'a dict of functions'}, not {type(group).__name__}"
        )
    if len(path) > _DEEPEST_GROUP:
        raise TypeError(f"host has groups more than {_DEEPEST_GROUP} deep")
    for name, member in group.items():
        if not isinstance(name, str) or "\0" in name:
            raise TypeError(f"each name in {label} must be a str with no NUL character")
        if callable(member):
            yield "\0".join((*path, name)), member
        else:
            yield from _list_functions(member, (*path, name))


class Responder(Links):
    """The host's side of one sandbox, template or program."""

    def __init__(self, options: Mapping[str, Any], schedule: Schedule, wait: Wait | None) -> None:
        """With no `wait`, it is for the blocking API."""
        super().__init__(schedule, options.get("converter"))
        modules = options.get("modules")
        self.find_module: Any = None if isinstance(modules, Mapping) else modules
        self.on_fetch: Any = options.get("fetch")
        self.on_log: Any = options.get("on_log")
        for name, callback in (
            ("modules", self.find_module),
            ("fetch", self.on_fetch),
            ("on_log", self.on_log),
            ("converter", self._converter),
        ):
            if callback is not None and not callable(callback):
                raise TypeError(f"{name} must be a function, not {type(callback).__name__}")
        if self.on_log is not None and inspect.iscoroutinefunction(self.on_log):
            raise TypeError("on_log must not be async, since lines come in order and nothing waits for it")
        functions = [] if options.get("host") is None else list(_list_functions(options["host"]))
        self.signatures = [(name, inspect.iscoroutinefunction(function)) for name, function in functions]
        self._functions = [function for _, function in functions]

        self.owner: Callable[[], object] = lambda: None
        """A weak reference to the sandbox, since the library holds this until that is closed."""
        self._wait = wait
        self.keeps_contexts = wait is not None or bool(options.get("live"))
        """Otherwise callbacks run on the thread that waits, in its context."""
        self._contexts: dict[int, Context] = {0: copy_context()} if self.keeps_contexts else {}
        self._tags = itertools.count()
        self._callbacks: weakref.WeakValueDictionary[int, Callback] | None = None

    # Calls

    def call_blocking(
        self,
        target: native.Sandbox | native.Link,
        kind: native.Kind,
        name: str,
        source: str,
        value: object,
        limits: Mapping[str, Any] | None,
    ) -> Any:
        if not self.keeps_contexts:
            return target.call(kind, name, source, value, read_limits(limits), self, current_reply.get())
        tag = self._keep_context()
        try:
            return target.call(kind, name, source, value, read_limits(limits), self, current_reply.get(), tag)
        finally:
            del self._contexts[tag]

    async def call_async(
        self,
        target: native.Sandbox | native.Link,
        kind: native.Kind,
        name: str,
        source: str,
        value: object,
        limits: Mapping[str, Any] | None,
    ) -> Any:
        wait: Any = self._wait
        tag = self._keep_context()
        try:
            return await wait(
                target.call, kind, name, source, value, read_limits(limits), self, current_reply.get(), tag
            )
        finally:
            del self._contexts[tag]

    def _keep_context(self) -> int:
        tag = next(self._tags) % 2**30 + 1
        self._contexts[tag] = copy_context()
        return tag

    # The script's functions and streams

    def _invoker(self) -> Invoke:
        call = self.call_async if self._wait else self.call_blocking

        def invoke(
            link: native.Link,
            kind: native.Kind,
            value: object,
            limits: Mapping[str, Any] | None,
            _owner: object = self.owner(),
        ) -> Any:
            return call(link, kind, "", "", value, limits)

        return invoke

    def make_callback(self, link: native.Link, identity: int) -> Callback:
        """A function that comes twice is the same, as removing a listener needs."""
        if self._callbacks is None:
            self._callbacks = weakref.WeakValueDictionary()
        return self._callbacks.setdefault(identity, Callback(link, self._invoker()))

    def make_stream(self, source: native.Link | bytes) -> object:
        return (AsyncStream if self._wait else Stream)(source, self._invoker())

    # What the script asks

    def call(self, kind: int, index: int, args: Sequence[Any], tag: int, reply: native.Reply) -> None:
        answer: _Answer = native.Reply.value
        if kind == _FUNCTION:
            function = self._functions[index]
        elif kind == _LENT_FUNCTION:
            function = self._lent[index]
        elif kind == _LENT_STREAM:
            function, args = self._lent[index].pull, (reply.max_value_bytes(),)
        else:
            function, answer = self._fetch, _answer_fetch
        if self.keeps_contexts:
            self._context_of(tag).run(self._serve, function, args, reply, answer)
        else:
            self._serve(function, args, reply, answer)

    def load_module(self, name: str, tag: int, reply: native.Reply) -> None:
        self._in_context(tag, self._serve, self.find_module, (name,), reply, native.Reply.module)

    def log(self, tag: int, level: str, text: str) -> None:
        try:
            self._in_context(tag, self.on_log, level, text)
        except Exception:
            logging.getLogger("bulkhead").exception("on_log failed")

    def _context_of(self, tag: int) -> Context:
        """A copy, since a context cannot be entered while it is in use."""
        return self._contexts.get(tag, self._contexts[0]).copy()

    def _in_context(self, tag: int, function: Callable[..., object], *args: object) -> None:
        self._context_of(tag).run(function, *args) if self.keeps_contexts else function(*args)

    def _fetch(self, request: object) -> object:
        if not isinstance(request, Request):
            raise TypeError("it is no request")
        return self.on_fetch(dataclasses.replace(request, body=request.body and request.body.whole))

    def _serve(
        self, function: Callable[..., Any], args: Sequence[object], reply: native.Reply, answer: _Answer
    ) -> None:
        """What is not an Exception, such as a KeyboardInterrupt, is left to reach the caller."""
        outer = current_reply.set(reply)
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
        finally:
            current_reply.reset(outer)
