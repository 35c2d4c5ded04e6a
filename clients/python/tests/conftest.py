import asyncio
import inspect
import shutil

import bulkhead
import pytest


class Barrier:
    """What the tests use of asyncio.Barrier, which Python 3.10 lacks."""

    def __init__(self, parties):
        self._missing = parties
        self._is_full = asyncio.Event()

    async def wait(self):
        place = self._missing = self._missing - 1
        if place == 0:
            self._is_full.set()
        await self._is_full.wait()
        return place


asyncio.Barrier = getattr(asyncio, "Barrier", Barrier)


@pytest.fixture(scope="session", autouse=True)
def program():
    """The one on PATH, which under `./dev sanitize` is the sanitized one."""
    with pytest.MonkeyPatch.context() as patch:
        if found := shutil.which("bulkhead"):
            patch.setenv("BULKHEAD_PROGRAM", found)
        yield


@pytest.fixture(scope="session")
def runtime(program):
    with bulkhead.start() as runtime:
        yield runtime


@pytest.fixture
def sandbox(runtime):
    with runtime.spawn() as sandbox:
        yield sandbox


def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test in a loop of its own, with a runtime for that loop as its argument."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None

    async def main():
        troubles = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: troubles.append(context))
        async with bulkhead.aio.start() as runtime:
            await pyfuncitem.obj(runtime)
        assert troubles == []

    asyncio.run(main())
    return True
