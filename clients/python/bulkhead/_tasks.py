"""Where async host functions run."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

_LONGEST_FIRST_STEP = 0.1
"""Seconds. The thread that waits for it has a call's deadline to watch."""


class Tasks:
    """Tasks on the running loop, which by itself holds them only weakly."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def cancel(self) -> None:
        # One that is cancelled before its first step would never await the host function's coroutine.
        await asyncio.sleep(0)
        others = self._running - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


class BackgroundTasks:
    """The same for a blocking runtime, on a thread that starts with the first task."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks = Tasks()
        self._loop: asyncio.AbstractEventLoop | None = None

    def start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        """Waits for its first step, so that an answer that is ready counts before the next host call starts."""
        stepped = threading.Lock()
        stepped.acquire()

        def begin() -> None:
            self._tasks.start(coroutine)
            asyncio.get_running_loop().call_soon(stepped.release)

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._run, args=(self._loop,), name="bulkhead", daemon=True).start()
            self._loop.call_soon_threadsafe(begin)
        stepped.acquire(timeout=_LONGEST_FIRST_STEP)

    def cancel(self) -> None:
        with self._lock:
            loop, self._loop = self._loop, None
        if loop is not None:
            loop.call_soon_threadsafe(loop.stop)

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        loop.run_forever()
        loop.run_until_complete(self._tasks.cancel())
        loop.close()
