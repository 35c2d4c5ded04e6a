"""The rarer types of value, for native/encode.cc and native/decode.cc."""

import math
import operator
import struct
import sys
from array import array
from collections.abc import AsyncIterable, Callable, Iterator, Mapping, Set
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, datetime, timedelta, timezone
from typing import Any, SupportsIndex

from ._types import BigInt, RegExp, Request, Response, ScriptError

Converter = Callable[[Any], object]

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


@dataclass(frozen=True)
class Exposed:
    function: Callable[..., object]


def expose(function: Callable[..., object]) -> Exposed:
    """Lets a function cross to a sandbox, where it works as one in `host` does. Any other function is refused."""
    if not callable(function):
        raise TypeError(f"expose takes a function, not {type(function).__name__}")
    return Exposed(function)


def _is_instance(value: object, module: str, name: str) -> bool:
    """Without the cost of importing that module."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _describe_other(value: object, converter: Converter | None) -> tuple[object, ...]:
    usual: tuple[object, ...] | None = None
    if isinstance(value, date):
        usual = "same", value.isoformat()
    elif _is_instance(value, "decimal", "Decimal") or _is_instance(value, "uuid", "UUID"):
        usual = "same", str(value)
    elif is_dataclass(value) and not isinstance(value, type):
        usual = "mapping", {field.name: getattr(value, field.name) for field in fields(value)}
    try:
        converted = converter(value) if converter else NotImplemented
    except TypeError:
        # As the `default` of json.dumps says that it does not know a value.
        if usual is None:
            raise
        return usual
    if converted is not NotImplemented and converted is not value:
        return "same", converted
    return usual or ("refused", f"a value of type {type(value).__qualname__} cannot be sent to a sandbox")


def describe(value: object, converter: Converter | None) -> tuple[object, ...]:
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
        case Exposed() | Request() | Response() | Iterator() | AsyncIterable():
            return ("link",)
    if typed_array := _describe_buffer(value):
        return typed_array
    if isinstance(value, SupportsIndex):
        return "same", int(operator.index(value))
    return _describe_other(value, converter)
