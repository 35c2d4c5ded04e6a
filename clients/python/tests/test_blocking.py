import asyncio
import math
import pickle
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import bulkhead
import pytest
from bulkhead import HostError, Log, Response, SandboxError

SLEEP = "await new Promise((resolve) => setTimeout(resolve, 60_000))"


def failure(function, *args, **options):
    with pytest.raises(SandboxError) as caught:
        function(*args, **options)
    return caught.value


def test_run_load_call_usage_and_close(runtime):
    sandbox = runtime.spawn()
    assert sandbox.run("return a + await 1", globals={"a": 1}) == 2
    sandbox.load("function add(a, b) { return a + b }")
    sandbox.load("export const twice = async (n) => add(n, n)", filename="plugin.mjs")
    assert sandbox.call("twice", 4) == 8
    assert sandbox.usage().peak_bytes > 0
    assert not sandbox.closed
    outcome = sandbox.close()
    assert outcome.reason == "completed"
    assert outcome.cpu_ms > 0
    assert sandbox.closed
    assert sandbox.close() == outcome
    failure(sandbox.call, "add", 1, 2)


def test_an_error_has_the_scripts_own_fields(sandbox):
    error = failure(sandbox.run, "console.warn('w', 1);\nthrow new RangeError('far')", filename="job.js")
    assert (error.reason, error.name, error.message, str(error)) == ("error", "RangeError", "far", "RangeError: far")
    assert "job.js:2:" in error.stack
    assert error.logs == [Log("warn", "w 1")]
    copy = pickle.loads(pickle.dumps(error))
    assert vars(vars(copy).pop("thrown")) == vars(vars(error).pop("thrown"))
    assert vars(copy) == vars(error)
    assert sandbox.run("return 1") == 1


@pytest.mark.parametrize(
    ("limits", "source", "reason"),
    [
        ({"cpu_ms": 20}, "for (;;);", "cpu"),
        ({"block_ms": 20}, "for (;;);", "blocked"),
        ({"wall_ms": 20}, SLEEP, "timeout"),
        ({"memory_mb": 16}, "for (const a = []; ; ) a.push(new Uint8Array(1e6).fill(1))", "memory"),
        ({"output_bytes": 100}, "for (;;) console.log('flood')", "output"),
    ],
)
def test_a_limit_closes_the_sandbox(runtime, limits, source, reason):
    sandbox = runtime.spawn(limits=limits)
    error = failure(sandbox.run, source)
    assert error.reason == reason
    assert error.usage.wall_ms > 0
    assert sandbox.closed


def test_a_call_has_limits_of_its_own(runtime):
    with runtime.spawn(limits={"wall_ms": math.inf}) as sandbox:
        sandbox.load("function spin() { for (;;); }")
        assert failure(sandbox.call, "spin", limits={"cpu_ms": 10}).reason == "cpu"


def test_each_sandbox_of_a_template_is_fresh(runtime):
    with runtime.template("let count = host.first(); function next() { return ++count }", host={"first": int}) as made:
        first, second = made.spawn(), made.spawn()
    assert [first.call("next"), first.call("next"), second.call("next")] == [1, 2, 1]
    assert failure(runtime.template, "throw new TypeError('bad setup')").message == "bad setup"


def test_exec(runtime):
    source = "process.stdin.pipe(process.stdout); console.error(process.argv[2], process.env.A); process.exitCode = 4"
    result = runtime.exec(source, stdin=b"\xff in", args=["arg"], env={"A": "a"})
    assert (result.reason, result.exit_code, result.stderr) == ("error", 4, "arg a\n")
    assert (result.stdout_bytes, result.stdout) == (b"\xff in", "\ufffd in")
    assert runtime.exec("for (;;);", limits={"cpu_ms": 20}).reason == "cpu"
    assert runtime.exec("const n: number = 1; console.log(n)", filename="a.ts").stdout == "1\n"


def test_permissions_and_cwd(runtime, tmp_path):
    (tmp_path / "open").write_text("yes")
    (tmp_path / "shut").write_text("no")
    with runtime.spawn(cwd=tmp_path, permissions={"read": ["open"]}) as sandbox:
        assert sandbox.run("return require('fs').readFileSync('open', 'utf8')") == "yes"
        assert "EACCES" in failure(sandbox.run, "require('fs').readFileSync('shut')").message


def test_a_plain_host_function_is_synchronous_and_runs_on_the_callers_thread(runtime):
    with runtime.spawn(host={"add": lambda a, b: a + b, "thread": lambda: threading.current_thread().name}) as sandbox:
        assert sandbox.run("return [host.add(1, 2), host.thread()]") == [3, threading.current_thread().name]


def test_async_host_functions_and_futures_are_promises(runtime):
    barrier = asyncio.Barrier(3)

    async def meet(n):
        await barrier.wait()
        return n

    done = Future()
    done.set_result(5)
    with runtime.spawn(host={"meet": meet, "future": lambda: done}) as sandbox:
        assert sandbox.run("return Promise.all([1, 2, 3].map((n) => host.meet(n)))") == [1, 2, 3]
        assert sandbox.run("return host.future().then((n) => n + 1)") == 6


def test_a_host_functions_exception_is_hidden_from_the_script(runtime):
    secret = KeyError("secret")

    def leak():
        raise secret

    def refuse():
        raise HostError("no such row", name="NotFound")

    with runtime.spawn(host={"leak": leak, "refuse": refuse, "odd": object}) as sandbox:
        catching = "try { host[name]() } catch (e) { return `${e.name}: ${e.message}` }"
        assert sandbox.run(catching, globals={"name": "leak"}) == "Error: host.leak failed"
        assert sandbox.run(catching, globals={"name": "refuse"}) == "NotFound: no such row"
        assert failure(sandbox.run, "host.leak()").__cause__ is secret
        assert isinstance(failure(sandbox.run, "host.odd()").__cause__, TypeError)
        assert isinstance(failure(sandbox.run, "host.leak(1, 2)").__cause__, TypeError)


def test_a_host_function_can_use_other_sandboxes_but_not_its_own(runtime, sandbox):
    outer = runtime.spawn(host={"other": lambda: sandbox.run("return 7"), "own": lambda: outer.run("")})
    with outer:
        assert outer.run("return host.other()") == 7
        assert isinstance(failure(outer.run, "host.own()").__cause__, RuntimeError)


@pytest.mark.parametrize("kind", [dict, lambda sources: sources.get])
def test_modules(runtime, kind):
    with runtime.spawn(modules=kind({"helpers": "export const n = 3"})) as sandbox:
        assert sandbox.run("return (await import('helpers')).n") == 3
        assert "missing" in failure(sandbox.run, "await import('missing')").message


def test_fetch(runtime):
    requests = []

    def fetch(request):
        requests.append(request)
        if request.url.endswith("/old"):
            return Response(status=307, headers={"location": "/new"})
        return Response(bytearray(request.body.upper()), status=201, headers=[("x-a", "1"), ("x-a", "é")])

    with runtime.spawn(fetch=fetch) as sandbox:
        source = """
            const response = await fetch('https://api.test/old', { method: 'PUT', body: 'hi', headers: { k: 'v' } });
            return [response.status, response.headers.get('x-a'), await response.text()]"""
        assert sandbox.run(source) == [201, "1, é", "HI"]
    assert [(each.method, each.url) for each in requests] == [("PUT", f"https://api.test/{p}") for p in ("old", "new")]
    assert ("k", "v") in requests[0].headers


def test_on_log(runtime, caplog):
    lines = []
    with runtime.spawn(on_log=lambda *line: lines.append(line)) as sandbox:
        sandbox.run("console.log('a', [1]); console.error('b')")
    assert lines == [("log", "a [ 1 ]"), ("error", "b")]
    with runtime.spawn(on_log=lambda level, text: 1 / 0) as sandbox:
        assert sandbox.run("console.log(); return 1") == 1
    assert "ZeroDivisionError" in caplog.text


def test_threads_wait_side_by_side(runtime):
    barrier = threading.Barrier(8)

    def work(n):
        with runtime.spawn(host={"meet": barrier.wait, "mine": lambda: n}) as sandbox:
            sandbox.load("host.meet(); function f(i) { return host.mine() * i }")
            return sum(sandbox.call("f", i) for i in range(100))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [n * 4950 for n in range(8)]


def test_another_thread_can_stop_a_call(runtime):
    began = threading.Event()
    sandbox = runtime.spawn(host={"begin": began.set})
    with ThreadPoolExecutor() as pool:
        call = pool.submit(sandbox.run, "host.begin(); for (;;);")
        began.wait()
        sandbox.close()
        assert call.exception().reason == "terminated"


def test_a_sandbox_that_is_dropped_gives_back_its_place_and_its_host():
    class Function:
        def __call__(self):
            return 1

    function = Function()
    watch = weakref.ref(function)
    with bulkhead.start(max_sandboxes=1) as runtime:
        assert runtime.spawn(host={"f": function}).run("return host.f()") == 1
        del function
        assert runtime.spawn().run("return 2") == 2
        assert watch() is None


def test_overload():
    with bulkhead.start(max_sandboxes=1, max_queue=0) as runtime, runtime.spawn():
        assert failure(runtime.spawn).reason == "overloaded"


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"limit": {}}, TypeError, "not 'limit'"),
        ({"limits": {"cpuMs": 1}}, TypeError, "cpu_ms.*not 'cpuMs'"),
        ({"limits": {"cpu_ms": "1"}}, TypeError, "cpu_ms must be a number"),
        ({"limits": {"cpu_ms": -1}}, ValueError, "limits.cpu_ms must"),
        ({"limits": {"wall_ms": math.nan}}, ValueError, "wall_ms"),
        ({"permissions": {"read": "/tmp"}}, TypeError, "read must be a list"),
        ({"limits": {"memory_mb": 1}}, ValueError, "memory_mb must be at least"),
        ({"permissions": {"net": ["no host"]}}, ValueError, "permissions.net"),
        ({"permissions": {"run": []}}, TypeError, "not 'run'"),
        ({"host": {"f": 1}}, TypeError, r"host\['f'\] must be a function"),
        ({"host": [len]}, TypeError, "host must be a dict"),
        ({"env": {"A": 1}}, TypeError, "env must be a str"),
        ({"modules": {"a": None}}, TypeError, "modules must be a str"),
        ({"on_log": asyncio.sleep}, TypeError, "must not be async"),
    ],
)
def test_bad_options(runtime, options, kind, message):
    with pytest.raises(kind, match=message):
        runtime.spawn(**options)


def test_bad_arguments(sandbox):
    with pytest.raises(TypeError, match="source must be a str, not NoneType"):
        sandbox.run(None)
    with pytest.raises(TypeError, match="globals"):
        sandbox.run("", globals={1: 2})
    assert "missing" in failure(sandbox.call, "missing").message
