"""The public types spell out the reasons and limits, which are the schema's."""

import re
from pathlib import Path
from typing import get_args

from bulkhead import Limits
from bulkhead._types import Reason

SCHEMA = (Path(__file__).parents[3] / "ipc/vocabulary.capnp").read_text()


def test_the_reasons_are_the_schemas():
    members = re.search(r"enum Reason \{(.*?)\}", SCHEMA, re.DOTALL)[1]
    assert list(get_args(Reason)) == re.findall(r"(\w+) @\d+;", members)


def test_the_limits_are_those_that_a_host_may_set():
    names = re.findall(r"(\w+) @\d+ :Float64[^;]*\$forHosts", SCHEMA)
    assert list(Limits.__annotations__) == [re.sub("([A-Z])", r"_\1", name).lower() for name in names]
