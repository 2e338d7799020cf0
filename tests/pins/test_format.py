import pytest

from fork.findings import BadInput
from fork.paths import Places
from fork.pins.format import without_pins


def test_pins_yaml_keeps_all_else():
    one = "a:\n  spec: a==1\n  until: [pr:1]\n  reason: >\n    folded\n"
    rest = "\n# about b\nb: {spec: b==1, reason: r, until: 'pr:2'}  # note\n"
    assert (
        without_pins(f"# top\n{one}{rest}".encode(), ["a"], Places()).decode() == f"# top\n{rest}"
    )
    with pytest.raises(BadInput, match="pins share a line or an anchor"):
        without_pins(
            b"{a: {spec: a, reason: r, until: x}, b: {spec: b, reason: r, until: x}}",
            ["a"],
            Places(),
        )
