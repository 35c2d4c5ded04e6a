"""Runs untrusted JavaScript in sealed processes. `bulkhead.aio` is the same for asyncio.

with bulkhead.start() as runtime, runtime.spawn(limits={"cpu_ms": 100}) as sandbox:
    sandbox.run("return a + 1", globals={"a": 1})
"""

from . import aio
from ._blocking import Files, Runtime, Sandbox, Template, connect, start
from ._borrowed import Callback, Stream
from ._host import call_signal
from ._limits import Limits
from ._options import CommonOptions, Packages, Permissions, SandboxOptions, StartOptions, TemplateOptions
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
    Stats,
    Usage,
)
from ._values import expose

__all__ = [
    "BigInt",
    "Callback",
    "CommonOptions",
    "ExecResult",
    "Files",
    "HostError",
    "Limits",
    "Log",
    "Outcome",
    "Packages",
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
    "Stats",
    "Stream",
    "Template",
    "TemplateOptions",
    "Usage",
    "aio",
    "call_signal",
    "connect",
    "expose",
    "start",
]
