"""Runs untrusted JavaScript in sealed processes. `bulkhead.aio` is the same for asyncio.

with bulkhead.start() as runtime, runtime.spawn(limits={"cpu_ms": 100}) as sandbox:
    sandbox.run("return a + 1", globals={"a": 1})
"""

from . import aio
from ._blocking import Runtime, Sandbox, Template, connect, start
from ._options import CommonOptions, Limits, Permissions, SandboxOptions, StartOptions
from ._types import (
    BigInt,
    ExecResult,
    HostError,
    Log,
    Outcome,
    Reason,
    RegExp,
    Request,
    Response,
    SandboxError,
    ScriptError,
    Usage,
)

__all__ = [
    "BigInt",
    "CommonOptions",
    "ExecResult",
    "HostError",
    "Limits",
    "Log",
    "Outcome",
    "Permissions",
    "Reason",
    "RegExp",
    "Request",
    "Response",
    "Runtime",
    "Sandbox",
    "SandboxError",
    "SandboxOptions",
    "ScriptError",
    "StartOptions",
    "Template",
    "Usage",
    "aio",
    "connect",
    "start",
]
