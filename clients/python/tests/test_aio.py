import asyncio
import contextvars
import inspect
import os
import signal

import bulkhead
import pytest
from bulkhead import HostError, Response, SandboxError, aio

SPIN = "host.begin(); for (;;);"


@pytest.mark.parametrize("name", ["Runtime", "Template", "Sandbox"])
def test_the_two_apis_take_the_same_arguments(name):
    def methods(module):
        members = inspect.getmembers(getattr(module, name))
        return {k: inspect.signature(v).parameters if callable(v) else None for k, v in members if k[0] != "_"}

    assert methods(aio) == methods(bulkhead)


async def test_the_whole_vocabulary(runtime):
    async def find(name):
        return f"export default '{name}'"

    async def fetch(request):
        return Response(request.url)

    async with runtime.template("var base = 10") as template, template.spawn(modules=find, fetch=fetch) as sandbox:
        await sandbox.load("import word from 'word'; export const f = (n) => word + (base + n)")
        assert await sandbox.call("f", 1) == "word11"
        assert await sandbox.run("return (await fetch(u)).text()", globals={"u": "http://a.test/"}) == "http://a.test/"
        assert (await sandbox.usage()).cpu_ms > 0
    assert sandbox.closed
    assert (await runtime.exec("process.stdin.pipe(process.stdout)", stdin="é")).stdout == "é"


async def test_calls_queue_in_order(runtime):
    sandbox = await runtime.spawn()
    await sandbox.load("let n = 0; function next() { return n++ }")
    assert await asyncio.gather(*(sandbox.call("next") for _ in range(200))) == list(range(200))


async def test_many_sandboxes_at_once(runtime):
    barrier = asyncio.Barrier(30)
    sandboxes = await asyncio.gather(*(runtime.spawn(host={"meet": barrier.wait}) for _ in range(30)))
    places = await asyncio.gather(*(sandbox.run("return host.meet()") for sandbox in sandboxes))
    assert sorted(places) == list(range(30))


async def test_host_functions(runtime):
    secret = OSError("secret")

    async def fail(shown):
        raise HostError("shown") if shown else secret

    async def cancelled():
        raise asyncio.CancelledError

    host = {"fail": fail, "plain": abs, "later": lambda n: asyncio.sleep(0, n), "cancelled": cancelled}
    sandbox = await runtime.spawn(host=host)
    assert await sandbox.run("return host.later(host.plain(-2)).then((n) => n + 1)") == 3
    assert await sandbox.run("return host.fail(true).catch((e) => e.message)") == "shown"
    assert await sandbox.run("return host.cancelled().catch((e) => e.message)") == "host.cancelled failed"
    with pytest.raises(SandboxError, match=r"host\.fail failed") as caught:
        await sandbox.run("await host.fail(false)")
    assert caught.value.__cause__ is secret


async def test_host_functions_see_the_context_of_their_spawn(runtime):
    user = contextvars.ContextVar("user")

    async def later():
        return user.get()

    async def serve(name):
        user.set(name)
        async with runtime.spawn(host={"now": user.get, "later": later}) as sandbox:
            return await sandbox.run("return host.now() + await host.later()")

    assert await asyncio.gather(serve("a"), serve("b")) == ["aa", "bb"]


async def test_cancelling_stops_a_running_call_but_only_drops_a_queued_one(runtime):
    began, gate = asyncio.Event(), asyncio.Event()
    sandbox = await runtime.spawn(host={"begin": began.set, "gate": gate.wait})
    first = asyncio.create_task(sandbox.run("await host.gate(); return 1"))
    queued = asyncio.create_task(sandbox.run("globalThis.ran = true"))
    await asyncio.sleep(0)
    queued.cancel()
    gate.set()
    assert await first == 1
    assert await sandbox.run("return globalThis.ran") is None

    running = asyncio.create_task(sandbox.run(SPIN))
    await began.wait()
    running.cancel()
    assert (await sandbox.close()).reason == "terminated"
    assert running.cancelled()


async def test_timeouts(runtime):
    sandbox = await runtime.spawn()
    for operation in sandbox.run("for (;;);"), runtime.exec("for (;;);"), runtime.template("for (;;);"):
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(operation, 0.05)
    assert sandbox.closed


async def test_a_cancelled_spawn_keeps_no_place(runtime):
    async with aio.start(max_sandboxes=1) as narrow:
        for delay in range(20):
            spawning = asyncio.create_task(narrow.spawn())
            await asyncio.sleep(delay / 10_000)  # Spreads the cancelling over the spawn.
            if not spawning.cancel():
                await spawning.result().close()
        async with narrow.spawn() as sandbox:
            assert await sandbox.run("return 1") == 1


async def test_a_flood_of_host_calls_does_not_starve_the_loop(runtime):
    began = asyncio.Event()
    async with runtime.spawn(host={"begin": began.set}) as sandbox:
        flood = asyncio.create_task(sandbox.run("for (;;) host.begin()"))
        await began.wait()
        await asyncio.sleep(0.01)
        assert not flood.done()
        flood.cancel()


async def test_closing_the_runtime_ends_calls_and_host_functions(runtime):
    began, ended = asyncio.Event(), asyncio.Event()

    async def hang():
        began.set()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    sandbox = await runtime.spawn(host={"hang": hang})
    call = asyncio.create_task(sandbox.run("await host.hang()"))
    await began.wait()
    await runtime.close()
    assert ended.is_set()
    for operation in call, sandbox.run(""), runtime.spawn():
        with pytest.raises(SandboxError):
            await operation
    assert (await sandbox.close()).reason == "terminated"


async def test_every_call_fails_when_the_supervisor_dies(runtime):
    sandboxes = [await runtime.spawn() for _ in range(3)]
    calls = [asyncio.create_task(each.run("await new Promise((r) => setTimeout(r, 60_000))")) for each in sandboxes]
    await asyncio.sleep(0)
    os.kill(runtime.pid, signal.SIGKILL)
    errors = await asyncio.gather(*calls, runtime.spawn(), return_exceptions=True)
    assert [(error.reason, error.is_runtime_gone) for error in errors] == [("crashed", True)] * 4


async def test_another_loop_is_refused(runtime):
    with pytest.raises(RuntimeError, match="event loop that made it"):
        await asyncio.to_thread(asyncio.run, runtime.spawn())
