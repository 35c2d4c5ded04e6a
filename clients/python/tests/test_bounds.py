"""What a script can make its host hold, and how its calls fail."""

import asyncio
import itertools
import os
import signal

import bulkhead
import pytest
from bulkhead import HostError, SandboxError, ScriptError

GET_ALL = "return Promise.all(Array.from({ length: 64 }, () => host.get().then((it) => it.length)))"


async def test_host_calls_wait_while_their_arguments_are_large(runtime):
    active = [0]

    async def save(rows):
        active.append(active[-1] + 1)
        await asyncio.sleep(0.2)  # Time in which too many would come.
        active.append(active[-1] - 1)
        return len(rows)

    sandbox = await runtime.spawn(host={"save": save})
    code = """const rows = Array.from({ length: 80000 }, () => new Map());
        return Promise.all(Array.from({ length: 12 }, () => host.save(rows)))"""
    assert await sandbox.run(code) == [80000] * 12
    assert max(active) <= 5


def test_large_answers_wait_for_room_and_all_arrive(runtime):
    large, asked, all_asked = bytes(10_000_000), itertools.count(1), asyncio.Event()

    async def get():
        if next(asked) == 64:
            all_asked.set()
        await all_asked.wait()
        return large

    with runtime.spawn(host={"get": get}) as sandbox:
        assert sandbox.run(GET_ALL) == [len(large)] * 64


def test_no_host_function_starts_while_answers_are_unread(runtime):
    made = []

    async def get():
        made.append(1)
        return bytes(10_000_000)

    never_read = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)"
    with runtime.spawn(host={"get": get}, limits={"wall_ms": 1000}) as sandbox, pytest.raises(SandboxError):
        sandbox.run(f"for (let i = 0; i < 64; i++) host.get(); {never_read}")
    assert 0 < len(made) < 16


async def test_a_failure_waits_for_no_host_call(runtime):
    late = asyncio.Event()
    sandbox = await runtime.spawn(host={"slow": late.wait})
    with pytest.raises(SandboxError, match="own"):
        await sandbox.run("globalThis.kept = host.slow(); throw new Error('own')")
    assert await sandbox.run("return 1") == 1
    late.set()
    assert await sandbox.run("return kept") is True


def test_errors_keep_their_fields(runtime):
    def send():
        raise HostError("too many", code="SLOW", socket=object(), _secret=1)

    with runtime.spawn(host={"send": send}) as sandbox:
        assert sandbox.run("try { host.send() } catch (error) { return { ...error } }") == {"code": "SLOW"}
        with pytest.raises(SandboxError) as caught:
            sandbox.run("throw Object.assign(new TypeError('taken', { cause: { id: 7 } }), { status: 409, f() {} })")
        thrown = caught.value.thrown
        assert isinstance(thrown, ScriptError)
        assert (str(thrown), thrown.fields, thrown.cause) == ("TypeError: taken", {"status": 409}, {"id": 7})
        assert caught.value.exit_code is None
        with pytest.raises(SandboxError) as caught:
            sandbox.run("process.exit(7)")
        assert caught.value.exit_code == 7


@pytest.mark.parametrize(
    "bad", ["new Date(1e15)", "new Map([[{}, 1]])", "new Set([1, true])", "[[new Date(1e15)], {}]"]
)
def test_thrown_lacks_only_what_python_cannot_hold(bad):
    source = f"""const bad = {bad};
        throw Object.assign(new Error("a", {{ cause: bad }}), {{ bad, code: 2, inner: {{ bad, id: 7 }} }})"""
    with bulkhead.start() as runtime, runtime.spawn() as sandbox:
        with pytest.raises(SandboxError) as caught:
            sandbox.run(source)
        thrown = caught.value.thrown
        assert (thrown.message, thrown.fields, thrown.cause) == ("a", {"code": 2, "inner": {"id": 7}}, None)


def test_a_stopped_supervisor_is_given_up_on():
    with bulkhead.start() as runtime:
        sandbox = runtime.spawn(limits={"wall_ms": 50})
        os.kill(runtime.pid, signal.SIGSTOP)
        with pytest.raises(SandboxError) as caught:
            sandbox.run("for (;;);")
        assert (caught.value.reason, caught.value.is_runtime_gone) == ("timeout", True)
