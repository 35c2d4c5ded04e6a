"""Finds the two things that are built: the native module, and the programs."""

import platform
from importlib.util import find_spec
from pathlib import Path

_FOLDER = Path(__file__).parent

if find_spec(f"{__package__}._native") is None:
    _built = ", ".join(sorted(path.name for path in _FOLDER.glob("_native.*.so")))
    raise ImportError(
        f"bulkhead was not built for Python {platform.python_version()}: "
        + (f"{_FOLDER} has only {_built}" if _built else f"{_FOLDER} has no native module; run ./dev build")
        + '. See "Other versions of Python" in docs/embedding-python.md.',
        name=__package__,
    )

from . import _native as native  # noqa: E402 (after the check)

__all__ = ["PROGRAM", "native"]

PROGRAM = str(_FOLDER / "runtime/bin/bulkhead")
