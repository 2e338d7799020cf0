"""The ledger, config and lock as people save them, and as strangers might."""

import contextlib

import pytest
from conftest import EXAMPLES
from harness import ROOT
from hypothesis import example, given, settings
from hypothesis import strategies as st
from oracle import matches

from fork.config import parse_config
from fork.findings import BadInput, InvalidText, Rule
from fork.ledger.format import Entry, parse_ledger, with_entries, without_lines
from fork.lifetime import FOR_GOOD, parse_criteria
from fork.lock import Base, format_lock, parse_lock
from fork.parsing.schema import Document
from fork.patches.format.patch import Patch
from fork.patches.format.series import parse_series
from fork.paths import Places
from fork.patterns import Pattern, PatternIndex
from fork.pins.format import parse_pins

PLACES = Places()
LEDGER = '# note\nadd  fork/**      permanent   café overlay\ndel  "a b.md"     until:pr:7  gone\n'
CONFIG = "upstream:\n  url: ../up  # café\n  tags: v*\nwatch:\n  - a/*\n  - b\n"
LOCK = f"# café\ntag: 1.10\ncommit: {'0123456789' * 4}\n"
PINS = "torch:\n  spec: torch==2.1\n  reason: café\n  files: [a.txt]\n  until: commit:0123456\n"
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-16-be-bom": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "utf-32-be-bom": lambda text: f"\ufeff{text}".encode("utf-32-be"),
    "utf-32-le": lambda text: text.encode("utf-32-le"),
    "cp1252": lambda text: text.encode("cp1252"),
    "tabs": lambda text: text.replace("  ", "\t").replace(": ", ":\t").encode(),
    "no-break": lambda text: text.replace("  ", "\xa0\xa0").replace(": ", ":\xa0").encode(),
    "indented": lambda text: "".join("  " + line for line in text.splitlines(True)).encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
}
many = settings(max_examples=EXAMPLES or 150)


def entries(content, places=PLACES):
    return parse_ledger(content, PLACES).entries


def problems(parse, text):
    with pytest.raises(BadInput) as caught:
        parse(text.encode(), PLACES)
    assert all(finding.hint for finding in caught.value.findings)
    return [
        (finding.line, f"{finding.message} {finding.hint}") for finding in caught.value.findings
    ]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("parse", "text"),
    [(entries, LEDGER), (parse_config, CONFIG), (parse_lock, LOCK), (parse_pins, PINS)],
    ids=["ledger", "config", "lock", "pins"],
)
def test_however_it_was_saved(parse, text, save):
    assert parse(save(text), PLACES) == parse(text.encode(), PLACES)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_the_lock_is_edited_in_place(save):
    assert parse_lock(save(LOCK), PLACES) == Base("1.10", "0123456789" * 4)
    edited = LOCK.replace("1.10", "v2.0").replace("0123456789", "aaaaaaaaaa")
    assert format_lock(Base("v2.0", "a" * 40), PLACES, save(LOCK)) == save(edited)


def test_a_windows_1252_ledger_stays_so_where_it_can():
    content = LEDGER.encode("cp1252")
    for name in ("x€", "y日本"):
        content = with_entries(content, [Entry("add", Pattern(name), FOR_GOOD, "why")], PLACES)
    assert "x€".encode("cp1252") in content
    assert [x.pattern for x in entries(content)[1:3]] == [Pattern("x€"), Pattern("y日本")]
    assert entries(content)[0] == entries(LEDGER.encode())[0]


@pytest.mark.parametrize(
    "line",
    [
        "ADD fork/** Permanent x",
        "add ./fork/** permanent x",
        "add /fork/ permanent x",
        "add fork/**/ permanent x",
    ],
)
def test_other_spellings_of_an_entry(line):
    assert entries(line.encode()) == entries(b"add fork/** permanent x")


def test_all_of_a_ledgers_errors_come_at_once():
    wrong = {
        "add docs\\x permanent y": "backslash",
        "add our notes.md permanent y": '"our notes.md"',
        "delete x permanent y": "Did you mean 'del'",
        "add ../x permanent y": "not a path inside",
        "add x permanent": "rationale is missing",
        "add x": "lifetime and the rationale",
        "add permanent y": "path is missing",
        "<<<<<<< HEAD": "conflict marker",
        "del a permanent y": "contradicts line 1",
        "add x until:comit:abc1234 y": "commit:abc1234",
        "add x until: pr:1 y": "without spaces",
        'add "x permanent y': "do not close",
    }
    found = problems(parse_ledger, "\n".join(["add a permanent y", *wrong]))
    assert [line for line, _ in found] == list(range(2, 14))
    assert [
        words for words, (_, said) in zip(wrong.values(), found, strict=True) if words not in said
    ] == []


def test_all_of_a_configs_errors_come_at_once():
    found = problems(parse_config, "upstream:\n  url: x\n  url: y\nlayuot: merge\npatches: maybe\n")
    assert [line for line, _ in found] == [3, 4, 5]
    assert "Did you mean 'layout'" in found[1][1]


def test_an_added_entry_takes_its_neighbours_columns():
    entry = Entry("add", Pattern("x y"), FOR_GOOD, "ours")
    assert (
        with_entries(LEDGER.encode(), [entry], PLACES).decode().splitlines()[2]
        == 'add  "x y"        permanent   ours'
    )


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_config, "watch: " + "[" * 5000),
        (
            parse_config,
            "a: &a0 [x, x]\n" + "".join(f"k{n}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        ),
        (parse_ledger, "".join(f"add {n} permanent y\n" for n in range(50_001))),
        (parse_ledger, "".join(f"del **{n}* permanent y\n" for n in range(501))),
        (parse_ledger, "\n" * 200_001),
        (parse_ledger, "#" * 16_385),
    ],
    ids=["depth", "aliases", "entries", "alike", "lines", "length"],
)
def test_limits(parse, text):
    with pytest.raises(BadInput) as caught:
        parse(text.encode(), PLACES)
    assert caught.value.findings[0].rule == "over-limit"


@pytest.mark.parametrize("glob", ["*a" * 60 + "b", "**a" * 60 + "b", "**/a*/" * 30 + "b"])
def test_patterns_that_would_take_a_backtracking_matcher_for_ever(glob):
    assert not any(map(Pattern.parse(glob).matches, ["a" * 400, "a/" * 200 + "c"]))


def test_criteria():
    assert list(map(str, parse_criteria("requires:x[a,b]>=1,<2,PR:#7,when-it-rains"))) == [
        "requires:x[a,b]>=1,<2",
        "pr:7",
        "when-it-rains",
    ]
    for wrong, complaint in (
        ("comit:abc1234", "not a kind of criterion"),
        ("commit:xyz", "not a valid commit"),
        ("date:2030-02-30", "not a valid date"),
        ("pr:", "not a valid pr"),
        ("release:soon", "not a valid release"),
        ("a," * 32 + "a", "over 32 criteria"),
        ("release:>1.0", "not a valid release"),
        ("path:../x", "not a valid path"),
    ):
        with pytest.raises(InvalidText, match=complaint):
            parse_criteria(wrong)


def words(alphabet):
    return st.lists(st.text(alphabet, min_size=1, max_size=4), min_size=1, max_size=4).map("/".join)


@many
@given(st.lists(words("ab*?"), max_size=5), words("ab"))
def test_patterns_agree_with_the_oracle(globs, path):
    index = PatternIndex((Pattern.parse(glob), glob) for glob in globs)
    assert sorted(index.find(path)) == sorted(glob for glob in globs if matches(glob, path))


PATCH = (
    "Until: pr:1\ndiff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"
)
FULL_CONFIG = (
    CONFIG + "probes: {p: {run: x, expect: fail, evidence: y}}\nversions: {v: {value: 1, "
    "sites: [{file: a, "
    "match: '{value}'}]}}\n"
)
noise = st.one_of(
    st.binary(max_size=4), st.sampled_from([bytes([b]) for b in b"\"'\\*&!:[]{}-#\t\n\r %?|>,@"])
)


@many
@given(
    st.sampled_from([LEDGER, FULL_CONFIG, LOCK, PINS, PATCH]),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 3), noise), max_size=4),
)
def test_parsers_raise_only_the_tools_own_error(text, damage):
    content = text.encode()
    for at, length, replacement in damage:
        content = content[:at] + replacement + content[at + length :]
    for parse in (
        parse_ledger,
        parse_config,
        parse_lock,
        parse_pins,
        lambda raw, places: parse_series(raw, places.series, places),
        lambda raw, places: Patch("p", raw, places).criteria(""),
    ):
        with contextlib.suppress(BadInput):
            assert parse(content, PLACES) is not None


@many
@given(
    st.sampled_from(sorted(SAVED.keys() - {"no-final-newline"})),
    st.text(st.characters(codec="utf-8", exclude_characters="\0/"), min_size=1),
)
@example("cp1252", "Â\xa0")
def test_an_edit_preserves_every_other_byte(saved, name):
    content, entry = SAVED[saved](LEDGER), Entry("add", Pattern(f"x{name}"), FOR_GOOD, "why")
    edited = with_entries(content, [entry], PLACES)
    assert entries(edited)[1] == entry._replace(line=3)
    assert without_lines(edited, [3], PLACES) == content


@pytest.mark.parametrize(
    "path", sorted((ROOT / "fork/init/templates").glob("*.yml")), ids=lambda x: x.name
)
def test_libyaml_reads_a_workflow_as_the_python_parser_does(path):
    quick, slow = (
        Document(path.read_bytes(), "", Rule.BAD_CONFIG, quickly=x) for x in (True, False)
    )
    assert quick.root.plain() == slow.root.plain()
    assert "jobs" in slow.root.plain()
