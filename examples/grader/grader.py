"""Grades submitted JavaScript against an assignment's cases, which no submission gets to see.

PYTHONPATH=clients/python python3 examples/grader/grader.py examples/grader/assignment.json \\
    examples/grader/submissions/*.js
"""

import argparse
import asyncio
import json
import os
import reprlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bulkhead import Limits, SandboxError, aio

VERDICTS = {
    "cpu": "took too long",
    "timeout": "took too long",
    "memory": "used too much memory",
    "output": "printed too much",
}


@dataclass
class Case:
    name: str
    args: list[Any]
    expected: Any
    points: int = 1


@dataclass
class Assignment:
    function: str
    limits: Limits
    cases: list[Case]

    @staticmethod
    def read(path: Path) -> "Assignment":
        data = json.loads(path.read_text())
        return Assignment(data["function"], data["limits"], [Case(**case) for case in data["cases"]])


def is_same(actual: Any, expected: Any) -> bool:
    """Like ==, but True is not 1. It goes only as far as `expected` does, so a cycle in `actual` is harmless."""
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(is_same, actual, expected))
    if isinstance(expected, dict):
        same_keys = isinstance(actual, dict) and actual.keys() == expected.keys()
        return same_keys and all(is_same(actual[key], value) for key, value in expected.items())
    return isinstance(actual, bool) == isinstance(expected, bool) and bool(actual == expected)


class Brief(reprlib.Repr):
    """Short and escaped, whatever the value."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring = 3, 80

    def repr_int(self, x: int, level: int) -> str:
        return repr(x) if x.bit_length() < 128 else "a huge number"


class Grader:
    def __init__(self, runtime: aio.Runtime, assignment: Assignment) -> None:
        self._runtime = runtime
        self._assignment = assignment
        # One case for each core, so that a crowd times nobody out.
        self._cores = asyncio.Semaphore(len(os.sched_getaffinity(0)))

    async def try_case(self, source: str, case: Case) -> str | None:
        """Returns what went wrong. Each case has a new sandbox, and the answer is compared out here."""
        try:
            async with self._cores, self._runtime.spawn(limits=self._assignment.limits) as sandbox:
                await sandbox.load(source, filename="submission.js")
                actual = await sandbox.call(self._assignment.function, *case.args)
        except SandboxError as error:
            if error.is_runtime_gone:
                raise
            return VERDICTS.get(error.reason) or f"failed with {Brief().repr(str(error))}"
        return None if is_same(actual, case.expected) else f"returned {Brief().repr(actual)}"

    async def grade(self, path: Path) -> str:
        source, cases = path.read_text(errors="replace"), self._assignment.cases
        faults = await asyncio.gather(*(self.try_case(source, case) for case in cases))
        results = list(zip(cases, faults, strict=True))
        score = sum(case.points for case, fault in results if fault is None)
        heading = f"{path.name}: {score}/{sum(case.points for case in cases)}"
        return "\n".join([heading, *(f"  {case.name}: {fault}" for case, fault in results if fault)])


async def main() -> None:
    parser = argparse.ArgumentParser(description="Grades submitted JavaScript.")
    parser.add_argument("assignment", type=Path)
    parser.add_argument("submissions", type=Path, nargs="+")
    arguments = parser.parse_args()
    async with aio.start() as runtime:
        grader = Grader(runtime, Assignment.read(arguments.assignment))
        for report in [asyncio.create_task(grader.grade(path)) for path in arguments.submissions]:
            print(await report)


if __name__ == "__main__":
    asyncio.run(main())
