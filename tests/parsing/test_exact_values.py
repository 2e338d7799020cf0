"""Quoted and block values keep every character."""

import contextlib

import pytest
from conftest import EXAMPLES
from hypothesis import given, settings
from hypothesis import strategies as st

from fork.findings import BadInput, Rule
from fork.ledger.format import parse_ledger
from fork.parsing.schema import Document, scalar
from fork.paths import Places
from fork.pins.format import parse_pins

ODD = "\t\xa0\u202f\u2007\u3000\u200b\u2060\ufeff\xad\u201c\u2019\x85\u2028\u2029"


def read(text):
    return Document(text.encode(), "", Rule.BAD_CONFIG)


@pytest.mark.parametrize("space", [" ", "\xa0", "\t"])
@pytest.mark.parametrize("odd", ODD)
def test_each_style(odd, space):
    text = (
        "a:\n_b:_'~x ~ y~'_# it's\n_c:_[&n_\"~x~\",_*n]\n_'k~':_\"x~\n__y\"\n"
        "_d:_|_# e\n__x~y~\n\n__z\n_e:_>-\n__x~\n__y\n_f:_g\n"
    )
    found = read(text.replace("_", space).replace("~", odd)).root.plain()
    assert found["a"] == {
        "b": f"{odd}x {odd} y{odd}",
        "c": [f"{odd}x{odd}"] * 2,
        f"k{odd}": f"x{odd.strip(chr(9))} y",  # YAML drops a tab before a line's end
        "d": f"x{odd}y{odd}\n\nz\n",
        "e": f"x{odd} y",
        "f": "g",
    }


@pytest.mark.parametrize(
    ("block", "value"),
    [
        ("|\n  x\n  \xa0y\n  \tz\n", "x\n\xa0y\n\tz\n"),
        ("|\n\xa0 x\n\xa0 \xa0 y\n\xa0\n", "x\n  y\n"),
        ("|2+\n   x\xa0\n\n", " x\xa0\n\n"),
        ("|\r\n\tx\r\n\t\ty\t\r\n", "x\n\ty\t\n"),
    ],
)
def test_the_indent_of_a_block(block, value):
    assert read(f"b:\tc\na: {block}").root.plain()["a"] == value


def test_a_backslash_before_a_no_break_space():
    with pytest.raises(BadInput) as caught:
        read('a: b\nc: "\\\xa0"\n')
    assert caught.value.findings[0].line == 2


@settings(max_examples=EXAMPLES or 200)
@given(
    st.text(st.sampled_from(ODD + "'\"\\ #") | st.characters(codec="utf-8", min_codepoint=1)),
    st.sampled_from(["x", "'x'", '"x"']),
)
def test_what_is_written_reads_back(value, old):
    document = read(f"{{a:\xa0'{ODD}', b: {old}, c: {scalar(value)}}}")
    edited = document.file.edited([document.replace_scalar(document.scalar_at("b"), value)])
    assert read(edited.decode()).root.plain() == {"a": ODD, "b": value, "c": value}


@settings(max_examples=EXAMPLES or 200)
@given(st.lists(st.sampled_from([*ODD, *"\n\r \"'\\|>-2#x", "a: ", "\n  ", "&n ", "!t "])))
def test_any_text_is_read_or_refused(pieces):
    for opening in ("", "|\n ", '"'):
        with contextlib.suppress(BadInput):
            assert read("k: " + opening + "".join(pieces)).root


def test_a_quoted_path_in_the_ledger():
    [entry] = parse_ledger(f'add\xa0"{ODD}"\xa0permanent why'.encode(), Places()).entries
    assert entry.pattern.prefix == ODD


def test_a_pin():
    [pin] = parse_pins(
        "a: {spec: 'a==1\xa0', then: 'b\u2028c', reason: '10\xa0km', until: pr:1}".encode(),
        Places(),
    )
    assert (pin.spec, pin.then, pin.reason) == ("a==1\xa0", "b\u2028c", "10\xa0km")
