"""The fuzzer's short form. Its long one also holds each input to a time."""

import sys

import pytest

from tests.tables.fuzzer import SHARES, fuzz


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_damaged_inputs_are_answered_or_refused():
    outcomes, _, faults = fuzz(800, seed=1)
    assert faults == []
    assert [kind for kind in SHARES if not (outcomes[kind, True] and outcomes[kind, False])] == []
