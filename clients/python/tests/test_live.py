"""Cells, live sandboxes, functions, streams and files, in both APIs."""

import asyncio
import contextvars
import dataclasses
import datetime
import decimal
import enum
import queue
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from bulkhead import Request, Response, SandboxError, call_signal, expose

TWICE = "async function* twice(source) { for await (const n of source) yield 2 * n }"
ECHO = "const echo = (request) => new Response(request.body, { status: 201, headers: { method: request.method } })"

user = contextvars.ContextVar("user", default="nobody")


def test_a_runaway_cell_costs_no_state(sandbox):
    assert sandbox.eval("const rows: number[] = [1, 2]; rows.length") == 2
    with pytest.raises(SandboxError, match="cpu_ms") as caught:
        sandbox.eval("for (;;);", limits={"cpu_ms": 20})
    assert (caught.value.reason, caught.value.is_sandbox_closed) == ("cpu", False)
    assert sandbox.eval("rows") == [1, 2]


def test_a_live_sandbox_reaches_a_host_that_is_in_no_call(runtime):
    heard = queue.Queue()
    with runtime.spawn(
        live=True, host={"events": {"on": heard.put}}, on_log=lambda _, text: heard.put(text)
    ) as sandbox:
        sandbox.load(
            """const hook = (n) => n + 1;
            setTimeout(() => { console.log('on'); host.events.on(hook); host.events.on(hook) }, 20)"""
        )
        assert heard.get() == "on"
        hook = heard.get()
        assert hook is heard.get()
        assert hook(1) == 2
    with pytest.raises(SandboxError, match="closed"):
        hook(1)


def test_the_calls_of_threads_overlap_in_their_own_contexts(runtime):
    with runtime.spawn(live=True, host={"user": user.get}) as sandbox, ThreadPoolExecutor(4) as pool:
        sandbox.load("""const all = Promise.withResolvers(); let n = 0;
            async function meet() { if (++n === 4) all.resolve(); await all.promise; return host.user() }""")

        def meet(name):
            user.set(name)
            return sandbox.call("meet")

        assert list(pool.map(meet, "abcd")) == list("abcd")


def test_a_host_function_calls_back_only_into_a_live_sandbox(runtime):
    host = {"each": lambda visit: [visit(n) for n in (1, 2)]}
    with runtime.spawn(live=True, host=host) as sandbox:
        assert sandbox.run("return host.each((n) => 2 * n)") == [2, 4]
    with runtime.spawn(host=host) as sandbox, pytest.raises(SandboxError) as caught:
        sandbox.run("return host.each((n) => 2 * n)")
    assert "live" in str(caught.value.__cause__)


def test_functions_and_streams_cross_both_ways(runtime):
    closed = threading.Event()

    def endless():
        try:
            yield from range(1, 10**9)
        finally:
            closed.set()

    with runtime.spawn(host={"sum": sum}) as sandbox:
        sandbox.load(f"{TWICE}; {ECHO}")
        assert sandbox.run("return { use: (f) => f(1) }")["use"](expose(lambda n: n + 1)) == 2
        assert list(sandbox.call("twice", iter([1, 2]))) == [2, 4]
        assert sandbox.run("return await host.sum(twice([1, 2]))") == 6
        with sandbox.call("twice", endless()) as stream:
            assert next(stream) == 2
        assert closed.is_set()
        response = sandbox.call("echo", Request("PUT", "http://a.test/", body=bytes(10**6)))
        assert (response.status, response.headers, response.body.read()) == (201, [("method", "PUT")], bytes(10**6))
        with pytest.raises(TypeError, match="function"):
            sandbox.call("twice", lambda: 1)


def test_fetch_streams_its_response(runtime):
    with runtime.spawn(fetch=lambda request: Response(iter([request.body, "b"]))) as sandbox:
        assert sandbox.run("return (await fetch('http://a.test/', { method: 'POST', body: 'a' })).text()") == "ab"


def test_the_signal_is_set_when_the_call_ends(runtime):
    signals = []
    with runtime.spawn(host={"keep": lambda: signals.append(call_signal()) or signals[0].is_set()}) as sandbox:
        assert sandbox.run("return host.keep()") is False
        assert signals[0].is_set()
    with pytest.raises(RuntimeError):
        call_signal()


@dataclasses.dataclass
class Invoice:
    id: uuid.UUID
    due: datetime.date
    total: decimal.Decimal


def test_business_values_cross(runtime, sandbox):
    invoice = Invoice(uuid.UUID(int=1), datetime.date(2030, 1, 2), decimal.Decimal("0.10"))
    plain = {"id": "00000000-0000-0000-0000-000000000001", "due": "2030-01-02", "total": "0.10"}
    assert sandbox.run("return it", globals={"it": invoice}) == plain

    def convert(value):
        if isinstance(value, enum.Enum):
            return value.name
        return float(value) if isinstance(value, decimal.Decimal) else NotImplemented

    color = enum.Enum("Color", "RED").RED
    with runtime.spawn(converter=convert, host={"get": lambda: [invoice, color]}) as own:
        assert own.run("return host.get()") == [{**plain, "total": 0.1}, "RED"]
    with runtime.spawn(converter=lambda _: object()) as own, pytest.raises(TypeError, match="circle"):
        own.call("f", object())


def test_a_field_that_python_cannot_hold_does_not_lose_what_was_thrown(sandbox):
    with pytest.raises(SandboxError) as caught:
        sandbox.run("throw Object.assign(new Error('a'), { code: 7, rows: new Array(1e9) })")
    assert (caught.value.thrown.message, caught.value.thrown.fields) == ("a", {"code": 7})


def test_files_and_packages(runtime, tmp_path):
    (tmp_path / "node_modules/one").mkdir(parents=True)
    (tmp_path / "node_modules/one/index.js").write_text("module.exports = 1")
    options = {"files": {"in": "é"}, "packages": {"from": tmp_path, "allow": ["one"]}}
    code = "const fs = require('fs'); fs.writeFileSync('out', fs.readFileSync('in') + require('one') + host.two())"
    with runtime.spawn(**options, host={"two": lambda: 2}) as sandbox:
        sandbox.run(code)
        sandbox.files.write("a/b", b"")
        sandbox.files.remove("in")
        assert (sandbox.files.read("out"), sandbox.files.list()) == ("é12".encode(), ["a/b", "out"])
        with pytest.raises(FileNotFoundError):
            sandbox.files.read("in")
    assert runtime.exec(code, **options, host={"two": lambda: 2}).files["out"] == "é12".encode()


async def test_awaited_calls_overlap_in_their_own_contexts(runtime):
    arrived, everyone = [], asyncio.Event()

    async def meet(visit):
        arrived.append(visit)
        if len(arrived) == 3:
            everyone.set()
        await everyone.wait()
        return await visit(user.get())

    async def call(name):
        user.set(name)
        return await sandbox.run("return host.meet((name) => name + host.user())")

    sandbox = await runtime.spawn(live=True, host={"meet": meet, "user": user.get})
    assert await asyncio.gather(*map(call, "abc")) == ["aa", "bb", "cc"]


async def test_cancelling_a_cell_cancels_its_host_calls(runtime):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def wait():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    sandbox = await runtime.spawn(host={"wait": wait}, files={})
    cell = asyncio.create_task(sandbox.eval("const kept = 1; await host.wait()"))
    await started.wait()
    cell.cancel()
    await cancelled.wait()
    await sandbox.files.write("a", "b")
    assert await sandbox.eval("kept + require('fs').readFileSync('a')") == "1b"


async def test_awaited_streams_and_draining(runtime):
    async def count():
        for n in (1, 2):
            await asyncio.sleep(0)
            yield n

    sandbox = await runtime.spawn(live=True)
    await sandbox.load(f"{TWICE}; {ECHO}")
    assert [n async for n in await sandbox.call("twice", count())] == [2, 4]
    assert await (await sandbox.call("echo", Request("PUT", "http://a.test/", body="é"))).body.read() == "é".encode()
    slow = asyncio.create_task(sandbox.run("await new Promise((resolve) => setTimeout(resolve, 20)); return 1"))
    await asyncio.sleep(0)
    assert (runtime.stats().sandboxes, runtime.stats().open_calls) == (1, 1)
    await runtime.close(drain_ms=60_000)
    assert await slow == 1
