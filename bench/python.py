"""`./dev bench embedding-python` prints the table of docs/embedding-python.md. Its arguments choose among CASES."""

import asyncio
import itertools
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

import bulkhead
from bulkhead import aio

SOURCE = """
function total(row) { return { id: row.id, sum: row.price * row.count } }
function echo(value) { return value }
async function* pass(source) { yield* source }
async function ask(name, times) { for (let i = 0; i < times; i++) await host[name](i) }
"""
ROW = {"id": 1, "price": 3, "count": 4}
BYTES = bytes(10**7)
TEXT = "x" * 10**7
RECORDS = [{"id": i, "name": f"customer number {i}", "tags": ["a", "b"], "score": i / 3} for i in range(140_000)]


async def later(n: int) -> int:
    return n


HOST: dict[str, Callable[..., object]] = {"now": abs, "later": later}


async def done(result: Any) -> Any:
    """Lets one function time both APIs, for about 0.1 µs a step."""
    return result


Wait = Callable[[Any], Awaitable[Any]]


async def fresh(runtime: Any, _: Any, wait: Wait) -> None:
    sandbox = await wait(runtime.spawn())
    assert await wait(sandbox.run("return row.price * row.count", globals={"row": ROW})) == 12
    await wait(sandbox.close())


async def crowd(runtime: Any, _: Any, wait: Wait) -> None:
    async def each(steps: list[Any]) -> Any:
        return steps if wait is done else await asyncio.gather(*steps)

    sandboxes = await each([runtime.spawn() for _ in range(1000)])
    assert await each([sandbox.run("return 1") for sandbox in sandboxes]) == [1] * 1000
    await each([sandbox.close() for sandbox in sandboxes])


async def first_cell(runtime: Any, _: Any, wait: Wait) -> None:
    sandbox = await wait(runtime.spawn())
    assert await wait(sandbox.eval("const n: number = 3; n * 4")) == 12
    await wait(sandbox.close())


async def callback(_: Any, sandbox: Any, wait: Wait) -> None:
    total = await wait(sandbox.run("return total"))
    for _ in range(1000):
        await wait(total(ROW))


async def stream(_: Any, sandbox: Any, wait: Wait) -> None:
    chunks = await wait(sandbox.call("pass", itertools.repeat(bytes(10**5), 1000)))
    sizes = map(len, chunks) if wait is done else [len(chunk) async for chunk in chunks]
    assert sum(sizes) == 10**8


def calling(name: str, *args: object) -> Callable[[Any, Any, Wait], Awaitable[Any]]:
    return lambda _, sandbox, wait: wait(sandbox.call(name, *args))


# The name, the row's heading, its units in a second of one step, and the step.
CASES = [
    ("call", "a call with a small record (µs)", 1e6, calling("total", ROW)),
    ("host", "a call of a plain host function (µs)", 1e3, calling("ask", "now", 1000)),
    ("host", "a call of an async host function (µs)", 1e3, calling("ask", "later", 1000)),
    ("call", "a callback with a small record (µs)", 1e3, callback),
    ("large", "10 MB of bytes, there and back (ms)", 1e3, calling("echo", BYTES)),
    ("large", "10 MB of text, there and back (ms)", 1e3, calling("echo", TEXT)),
    ("large", "10 MB of records, there and back (ms)", 1e3, calling("echo", RECORDS)),
    ("spawn", "spawn, run and close (ms)", 1e3, fresh),
    ("crowd", "1,000 sandboxes at once: spawn, run and close (s)", 1, crowd),
    ("stream", "100 MB streamed there and back (ms)", 1e3, stream),
    (
        "cell",
        "a cell (µs)",
        1e6,
        lambda _, sandbox, wait: wait(sandbox.eval(f"const n = {time.perf_counter()}; n + 1")),
    ),
    ("cell", "spawn, a cell of TypeScript and close (ms)", 1e3, first_cell),
]


async def measure(runtime: Any, wait: Wait, step: Callable[[Any, Any, Wait], Awaitable[Any]]) -> float:
    """The median of half a second's steps."""
    sandbox = await wait(runtime.spawn(host=HOST, limits={"memory_mb": 512}))
    await wait(sandbox.load(SOURCE))
    times = [time.perf_counter()]
    while times[-1] < times[0] + 0.5:
        await step(runtime, sandbox, wait)
        times.append(time.perf_counter())
    await wait(sandbox.close())
    return statistics.median(after - before for before, after in itertools.pairwise(times))


async def main(wanted: list[str]) -> None:
    print("\n| | Blocking | asyncio |\n| --- | --: | --: |")
    with bulkhead.start() as blocking:
        async with aio.start() as awaited:
            for name, heading, scale, step in CASES:
                if name in wanted or not wanted:
                    seconds = [await measure(blocking, done, step), await measure(awaited, lambda step: step, step)]
                    print(f"| {heading} | {' | '.join(f'{each * scale:.3g}' for each in seconds)} |")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
