"""The rarer types of value, for native/encode.cc and native/decode.cc."""

import math
import operator
import struct
from array import array
from collections.abc import Mapping, Set
from datetime import datetime, timedelta, timezone
from typing import Any, SupportsIndex

from ._types import BigInt, RegExp, ScriptError

_EPOCH = datetime.fromtimestamp(0, timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
_MAX_SAFE_INTEGER = 2**53 - 1

# By the format characters of `struct` and `array`.
_TYPED_ARRAYS = {
    "b": "Int8Array",
    "B": "Uint8Array",
    "h": "Int16Array",
    "H": "Uint16Array",
    "i": "Int32Array",
    "I": "Uint32Array",
    "l": "BigInt64Array",
    "L": "BigUint64Array",
    "q": "BigInt64Array",
    "Q": "BigUint64Array",
    "e": "Float16Array",
    "f": "Float32Array",
    "d": "Float64Array",
}
_FORMATS = {name: code for code, name in _TYPED_ARRAYS.items()}


def make_date(milliseconds: float) -> datetime | None:
    try:
        return _EPOCH + math.trunc(milliseconds) * _MILLISECOND
    except OverflowError:
        return None


def make_typed_array(name: str, buffer: bytes, start: int, size: int) -> "array[Any]":
    contents = memoryview(buffer)[start : start + size]
    if name == "Float16Array":
        return array("f", (number for (number,) in struct.iter_unpack("e", contents)))
    result = array(_FORMATS[name])
    result.frombytes(contents)
    return result


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def _describe_buffer(value: Any) -> tuple[str, bytes] | None:
    try:
        view = memoryview(value)
    except TypeError:
        return None
    with view:
        name = _TYPED_ARRAYS.get(view.format.lstrip("@<"))
        return (name, view.tobytes()) if name and view.ndim == 1 else None


def describe(value: object) -> tuple[object, ...]:
    """The kind of a value, and the parts that the encoder writes for that kind."""
    match value:
        case int() if isinstance(value, BigInt) or abs(value) > _MAX_SAFE_INTEGER:
            return "BigInt", value < 0, abs(value).to_bytes((value.bit_length() + 7) // 8, "little")
        case Mapping():
            return "mapping", dict(value)
        case Set():
            return "Set", tuple(value)
        case datetime():
            aware = value if value.utcoffset() is not None else value.astimezone()
            return "Date", float((aware - _EPOCH) // _MILLISECOND)
        case RegExp():
            return "RegExp", _utf16(value.source), value.flags
        case ScriptError():
            return "Error", value.name, _utf16(value.message)
        case Exception():
            return "Error", type(value).__name__, _utf16(str(value))
    if typed_array := _describe_buffer(value):
        return typed_array
    if isinstance(value, SupportsIndex):
        return "same", int(operator.index(value))
    return "refused", f"a value of type {type(value).__qualname__} cannot be sent to a sandbox"
