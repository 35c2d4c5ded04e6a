"""What concerns the host's whole process: signals, forks, exit and imports."""

import gc
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import bulkhead
import pytest

PACKAGE = Path(bulkhead.__file__).parent


def python(source, path=PACKAGE.parent):
    command = [sys.executable, "-W", "error", "-c", "import bulkhead\n" + textwrap.dedent(source)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=path, text=True, start_new_session=True, **pipes)


def output_of(source):
    with python(source) as child:
        out, err = child.communicate()
    assert (child.returncode, err) == (0, "")
    return out


def test_it_finds_its_own_programs(monkeypatch):
    monkeypatch.delenv("BULKHEAD_PROGRAM", raising=False)
    monkeypatch.setenv("PATH", "/nowhere")
    assert output_of("print(bulkhead.start().spawn().run('return 6 * 7'))") == "42\n"


def test_another_python_gets_a_clear_error(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "bulkhead", ignore=shutil.ignore_patterns("*.so", "runtime", "__pycache__"))
    (tmp_path / "bulkhead/_native.cpython-39-x86_64-linux-gnu.so").touch()
    with python("", tmp_path) as child:
        assert "ImportError: bulkhead was not built for Python 3." in child.stderr.read()


def test_a_missing_program_or_server_is_named(tmp_path):
    with pytest.raises(RuntimeError, match="nothing"):
        bulkhead.start(program=tmp_path / "nothing")
    with pytest.raises(RuntimeError, match="nothing"):
        bulkhead.connect(tmp_path / "nothing")


def test_connect(tmp_path):
    socket = tmp_path / "s"
    program = os.environ.get("BULKHEAD_PROGRAM", PACKAGE / "runtime/bin/bulkhead")
    with subprocess.Popen([program, "serve", "--socket", socket], stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                try:
                    runtime = bulkhead.connect(socket)
                    break
                except RuntimeError:
                    assert server.poll() is None
                    time.sleep(0.01)
            with runtime:
                assert runtime.pid == server.pid
                assert runtime.spawn().run("return 1") == 1
        finally:
            server.terminate()


@pytest.mark.parametrize("script", ["for (;;);", "host.sleep(60)"])
def test_ctrl_c_stops_the_call_and_spares_the_runtime(script):
    source = f"""
        import signal, time
        # A shell's background job starts with it ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        runtime = bulkhead.start()
        sandbox = runtime.spawn(host={{"ready": lambda: print(flush=True), "sleep": time.sleep}})
        try:
            sandbox.run("host.ready(); {script}")
        except KeyboardInterrupt:
            print(sandbox.close().reason, runtime.spawn().run("return 1"))
    """
    with python(source) as child:
        child.stdout.readline()
        # As a terminal does.
        os.killpg(child.pid, signal.SIGINT)
        assert child.communicate() == ("terminated 1\n", "")


@pytest.mark.parametrize("operation", ["run", "exec", "template"])
def test_a_signal_interrupts_a_wait(runtime, sandbox, operation):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        getattr(sandbox if operation == "run" else runtime, operation)("for (;;);")
    signal.signal(signal.SIGALRM, before)


def test_a_forked_child_cannot_disturb_its_parent():
    source = """
        import os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        with bulkhead.start() as runtime, runtime.spawn() as sandbox:
            if os.fork() == 0:
                try:
                    sandbox.run("")
                except RuntimeError:
                    print(bulkhead.start().spawn().run("return 'child'"))
                sys.exit()
            os.wait()
            print(sandbox.run("return 'parent'"))
    """
    assert output_of(source) == "child\nparent\n"


@pytest.mark.parametrize("script", ["for (;;) host.tick()", "host.tick(); for (;;);", "for (;;) await host.later(0)"])
def test_the_interpreter_exits_under_a_daemon_thread(script):
    source = f"""
        import asyncio, sys, threading, time
        began = threading.Event()
        def tick():
            began.set()
            time.sleep(0.001)
        async def later(_):
            began.set()
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.15)
        sys.slow = SlowExit()
        sandbox = bulkhead.start().spawn(host={{"tick": tick, "later": later}})
        threading.Thread(target=sandbox.run, args=("{script}",), daemon=True).start()
        began.wait()
    """
    assert output_of(source) == ""


def test_descriptors_and_objects_stay_flat(runtime):
    def measure():
        for i in range(100):
            with runtime.spawn(host={"f": lambda n: {"n": [n]}}, on_log=max) as sandbox:
                assert sandbox.run("console.log(1); return host.f(i)", globals={"i": i}) == {"n": [i]}
        gc.collect()
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        return len(os.listdir("/proc/self/fd")), sys.getallocatedblocks()

    (files, blocks), (files_after, blocks_after) = measure(), measure()
    assert files_after <= files
    assert blocks_after < blocks + 100
