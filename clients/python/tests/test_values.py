import collections
import enum
import math
import random
import tracemalloc
from array import array
from datetime import datetime, timedelta, timezone
from types import MappingProxyType

import pytest
from bulkhead import BigInt, RegExp, SandboxError, ScriptError

NOON = datetime(2020, 2, 29, 12, 0, 0, 123000, timezone.utc)


def echo(sandbox, value):
    return sandbox.run("return value", globals={"value": value})


@pytest.mark.parametrize(
    ("python", "javascript"),
    [
        (None, "null"),
        (True, "true"),
        (-7, "-7"),
        (2**53 - 1, "2 ** 53 - 1"),
        (2**53, "2n ** 53n"),
        (-(10**40), "-(10n ** 40n)"),
        (0.5, "0.5"),
        (-0.0, "-0"),
        (1e300, "1e300"),
        (-math.inf, "-Infinity"),
        (math.nan, "NaN"),
        ("", "''"),
        ("é\0ÿ", r"'é\0ÿ'"),
        ("\ufeff€😀", r"'\ufeff€😀'"),
        ("\udc00 \ud800", r"'\udc00 \ud800'"),
        (b"\0\xff", "new Uint8Array([0, 255])"),
        ([1, [None, "a"]], "[1, [null, 'a']]"),
        ({"1": 2, "a": {}, "__proto__": 3}, "({ 1: 2, a: {}, ['__proto__']: 3 })"),
        ({1: "a", "b": 2, None: 3, (1, "x"): 4}, "new Map([[1, 'a'], ['b', 2], [null, 3], [[1, 'x'], 4]])"),
        ({1, 2}, "new Set([1, 2])"),
        (NOON, "new Date('2020-02-29T12:00:00.123Z')"),
        (datetime(1, 1, 1, tzinfo=timezone.utc), "new Date('0001-01-01')"),
        (RegExp("a+€", "gi"), "/a+€/gi"),
        (array("b", [-1]), "new Int8Array([-1])"),
        (array("H", [1, 2]), "new Uint16Array([1, 2])"),
        (array("d", [0.1]), "new Float64Array([0.1])"),
        (array("Q", [2**64 - 1]), "new BigUint64Array([2n ** 64n - 1n])"),
    ],
    ids=ascii,
)
def test_both_ways(sandbox, python, javascript):
    assert repr(sandbox.run(f"return {javascript}")) == repr(python)
    sandbox.run(f"require('assert').deepStrictEqual(value, {javascript})", globals={"value": python})


class Level(enum.IntEnum):
    HIGH = 3


def reordered():
    result = collections.OrderedDict(a=1, b=2)
    result.move_to_end("a")
    return result


@pytest.mark.parametrize(
    ("python", "shown"),
    [
        ((1, 2), "[ 1, 2 ]"),
        (2.0, "2"),
        (BigInt(0), "0n"),
        (Level.HIGH, "3"),
        (bytearray(b"a"), "Uint8Array(1) [ 97 ]"),
        (memoryview(b"abc")[::2], "Uint8Array(2) [ 97, 99 ]"),
        (frozenset([1]), "Set(1) { 1 }"),
        (MappingProxyType({"a": 1}), "{ a: 1 }"),
        (reordered(), "{ b: 2, a: 1 }"),
        (NOON.astimezone(timezone(timedelta(hours=5))), "2020-02-29T12:00:00.123Z"),
        (NOON.astimezone().replace(tzinfo=None), "2020-02-29T12:00:00.123Z"),
    ],
)
def test_to_javascript(sandbox, python, shown):
    assert sandbox.run("return require('util').inspect(value)", globals={"value": python}) == shown


@pytest.mark.parametrize(
    ("javascript", "python"),
    [
        ("undefined", None),
        ("5n", 5),
        ("2 ** 53", 2.0**53),
        ("[1, , 3]", [1, None, 3]),
        ("Object.assign([], { 2: 1, length: 4 })", [None, None, 1, None]),
        ("'ab'.match(/b/)", ["b"]),
        ("[Object(1), Object('a'), Object(true)]", [1, "a", True]),
        ("new Date(NaN)", None),
        ("Buffer.from('abc').subarray(1)", b"bc"),
        ("[new URL('http://a/b')].flatMap((url) => [url, url])", ["http://a/b"] * 2),
        ("new ArrayBuffer(2)", b"\0\0"),
        ("new DataView(new Uint8Array([1, 2, 3]).buffer, 1)", b"\2\3"),
        ("new Int16Array([1, 2, 3]).subarray(1)", array("h", [2, 3])),
        ("new Float16Array([1.5])", array("f", [1.5])),
        ("new (class { a = 1 })()", {"a": 1}),
    ],
)
def test_to_python(sandbox, javascript, python):
    assert repr(sandbox.run(f"return {javascript}")) == repr(python)


def test_errors(sandbox):
    error = sandbox.run("return new RangeError('far', { cause: [1] })", filename="e.js")
    assert isinstance(error, ScriptError)
    assert (error.name, error.message, error.cause) == ("RangeError", "far", [1])
    assert "e.js:1:" in error.stack
    assert echo(sandbox, [error])[0].stack == "RangeError: far"
    shown = sandbox.run("return [e instanceof TypeError, e.message]", globals={"e": TypeError("bad")})
    assert shown == [True, "bad"]


def test_cycles_and_shared_parts(sandbox):
    value = {"list": [], "pair": ([],)}
    value["list"].append(value)
    value["pair"][0].append(value["list"])
    result = echo(sandbox, value)
    assert result["list"][0] is result
    assert result["pair"][0][0] is result["list"]
    assert sandbox.run("return a[0] !== a[1]", globals={"a": [()] * 2})


def test_random_values_come_back_equal(sandbox):
    rng = random.Random(1)

    def text():
        return "".join(rng.choices("ab1é€😀", k=rng.randrange(4)))

    def make(depth):
        leaves = [text, rng.random, lambda: rng.getrandbits(rng.randrange(90)) - 9, lambda: rng.randbytes(3)]
        containers = [
            lambda: [make(depth - 1) for _ in range(rng.randrange(5))],
            lambda: {text(): make(depth - 1) for _ in range(rng.randrange(5))},
            lambda: {rng.randrange(9): make(depth - 1), text(): {text()}},
        ]
        return rng.choice(leaves + containers * depth)()

    for _ in range(200):
        value = make(4)
        assert echo(sandbox, value) == value


@pytest.mark.parametrize("value", [object(), len, 1j, {"a": [range(1)]}])
def test_other_types_are_refused(sandbox, value):
    with pytest.raises(TypeError, match="cannot be sent to a sandbox"):
        echo(sandbox, value)
    assert echo(sandbox, 1) == 1


def test_a_refusal_names_the_path(sandbox):
    with pytest.raises(TypeError, match=r"\(at value\.trigger\.listeners\[1\]\)"):
        echo(sandbox, {"trigger": {"listeners": [0, len]}})
    with pytest.raises(SandboxError, match=r"years 1 to 9999.*\(at rows\[0\]\.due\)"):
        sandbox.run("return { rows: [{ due: new Date(8e15) }] }")
    with pytest.raises(SandboxError, match=r"hash a dict.*\(at seen\.values\(\)\[1\]\)"):
        sandbox.run("return { seen: new Set([1, { a: [2] }]) }")


@pytest.mark.parametrize(
    "item",
    [
        "1000 + i",
        "i + 0.5",
        "2n ** 64n",
        "`s${i}`",
        "`é${i}`",
        "`😀${i}`.padEnd(100)",
        "({})",
        "({ a: null })",
        "({ [`k${i}`]: null })",
        "Object.fromEntries(Array.from({ length: 11 }, (_, k) => [`k${k}`, null]))",
        "[]",
        "[null]",
        "new Array(9)",
        "new Map()",
        "new Map(Array.from({ length: 11 }, (_, k) => [k, k]))",
        "new Set()",
        "new Set(Array.from({ length: 19 }, (_, k) => k))",
        "Object.assign(new Error(), { stack: undefined })",
        "/a/",
        "new Date(i)",
        "new ArrayBuffer(2)",
        "new Int8Array(2)",
    ],
)
def test_the_estimate_covers_the_memory(sandbox, item):
    # A resizable buffer is charged a sixteenth of its largest size, and uses up all of the 256 MB but `room`.
    body = f"""const filler = new ArrayBuffer(0, {{ maxByteLength: 16 * (2 ** 28 - 2 ** 16 - room) }});
        return [filler, Array.from({{ length: 2000 }}, (_, i) => {item})]"""
    tracemalloc.start()
    value = sandbox.run(body, globals={"room": 2**26})
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(value[1]) == 2000
    with pytest.raises(SandboxError, match="MB in the host"):
        sandbox.run(body, globals={"room": taken * 95 // 100})


def test_limits_on_what_is_sent(sandbox):
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(ValueError, match="nested"):
        echo(sandbox, deep)
    with pytest.raises(ValueError, match="larger"):
        echo(sandbox, ["x" * 10**6] * 10**6)
    assert len(echo(sandbox, b"x" * 10**7)) == 10**7


@pytest.mark.parametrize(
    ("javascript", "why"),
    [
        ("new Array(2 ** 32 - 1)", "MB in the host"),
        ("{ const b = new ArrayBuffer(1e6); return Array.from({ length: 1e3 }, () => new Int8Array(b)) }", "MB in the"),
        ("{ let a = []; for (let i = 0; i < 1100; i++) a = [a]; return a }", "nested"),
        ("new Map([[{}, 1]])", "cannot hash a dict"),
        ("new Set([[[1]]])", "cannot hash a list"),
        ("new Map([[1, 1], [true, 2]])", "equal in Python"),
        ("new Set([null, undefined])", "equal in Python"),
        ("new Date(8e15)", "years 1 to 9999"),
        ("new Set(Array.from({ length: 5e4 }, (_, i) => BigInt(i) * (2n ** 61n - 1n)))", "too long to hash"),
        ("{ const k = [1n << 4000000n]; return Array.from({ length: 5e4 }, () => new Set([k])) }", "too long to hash"),
    ],
)
def test_hostile_values_are_refused(runtime, javascript, why):
    with runtime.spawn(limits={"value_bytes": 2e6}) as sandbox:
        with pytest.raises(SandboxError, match=why) as caught:
            sandbox.run(f"return (() => {javascript})()")
        assert caught.value.reason == "error"
        assert echo(sandbox, 1) == 1


def test_a_long_chain_of_references_is_freed_without_recursion(sandbox):
    chain = "const all = [[]]; for (let i = 0; i < 1e5; i++) all.push([all[i]]); return all"
    last = sandbox.run(chain)[-1]
    assert len(last) == 1
    del last


def test_a_hostile_argument_throws_in_the_script(runtime):
    with runtime.spawn(host={"take": lambda value: 1}) as sandbox:
        assert sandbox.run("try { host.take(new Set([{}])) } catch (e) { return e.name }") == "DataCloneError"
