"""The answers here were recorded from google-re2 1.1.20261208, which wrote stored results."""

# ruff: noqa: RUF001, SIM905
import random
import re
import zlib
from time import monotonic

import pytest

from fork.findings import InvalidText
from fork.upstream.rewrite import OverLimit, Rewrite

RECORDED = [
    (r"a\z", b"a\na", b"a\n<a>"),
    (r"\Aa", b"aa\na", b"<a>a\na"),
    ("a$", b"a\r\na\n", b"a\r\n<a>\n"),
    ("(?-m)^a|b$", b"a\nab\nb\n", b"<a>\nab\nb\n"),
    ("^", b"a\n\nb\n", b"<>a\n<><>\n<>b\n<><>"),
    ("$", b"a\nb", b"a<><>\nb<><>"),
    ("x*", "éx", b"<>\xc3<>\xa9<x><>"),
    (r"\b", b"ab c", b"<>ab<><> <>c<>"),
    (r"\B", "é", b"<>\xc3<>\xa9<>"),
    (r"\B", b"", b"<>"),
    ("|a", b"aa", b"<>a<>a<>"),
    (r"\s*$", b"a \nb", b"a< ><>\nb<><>"),
    (r"\Qa.\E+", b"a.. ab", b"<a..> ab"),
    (r"\Q(a", b"(a", b"<(a>"),
    (r"a\Q\E*", b"aa", b"<aa><>"),
    (r"\pL+", "aé1漢", "<aé>1<漢>"),
    (r"\p{Greek}\P{^Lu}", "αΩαω", "<αΩ>αω"),
    (r"\pL", "\U00010d50ʕ", "\U00010d50<ʕ>"),
    (r"\p{Ll}", "ʕ", "<ʕ>"),
    ("[[:alpha:][:^ascii:]]+", "aé1", "<aé>1"),
    (r"[[:space:]]\s", b"\x0b \x0b\x0b", b"<\x0b >\x0b\x0b"),
    ("[]a-]+[^]]", b"]a-b", b"<]a-b>"),
    (r"[\d-x]+", b"1-xa", b"<1-x>a"),
    ("[a&&b[]+", b"a&[b", b"<a&[b>"),
    (r"\x{e9}\xe9\351", "ééé", "<ééé>"),
    (r"\xe9", b"\xe9", b"\xe9"),
    ("(?U)(a+)(a+?)", b"aaa", b"<aaa|a>"),
    ("(?i)k+s+", "kK\u212asSſ", "<kK\u212asSſ>"),
    ("(?i)ß|i", "ssẞİıI", "ss<ẞ>İı<I>"),
    ("(?i)σ", "Σς", "<Σ><ς>"),
    (r"(?i)\W", "ſé", "ſ<é>"),
    ("(?i)[^k]", "\u212aKx", "\u212aK<x>"),
    ("(a(?i)b|c)d", b"aBd Cd CD Abd", b"<aBd|aB> <Cd|C> CD Abd"),
    ("a(?i)*", b"aA", b"<a><>A<>"),
    ("(?s:.)(?i-s:.)", b"\n\na", b"\n<\na>"),
    (r"\w+|\d|\s", "aé٣\xa0\x0b", "<a>é٣\xa0\x0b"),
    (r"\bé", "aé é", "a<é> é"),
    ("a{,2}", b"aa{,2}", b"a<a{,2}>"),
    ("a{01}{x}{", b"a{01}{x}{", b"<a{01}{x}{>"),
    ("a{e<=1}", b"b a{e<=1}", b"b <a{e<=1}>"),
    ("a #b", b"a #b", b"<a #b>"),
    ("(?P<n>a)(?<m>b)", b"ab", b"<ab|a>"),
    (r"\C", "é", b"<\xc3><\xa9>"),
    (r"a\C.+", "aéé aab", "aéé <aab>"),
    (".+", b"a\xe9b\xc0\x80c", b"<a>\xe9<b>\xc0\x80<c>"),
    (
        "[^a]",
        b"\xe0\x80\x80\xed\xa0\x80\xf4\x90\x80\x80",
        b"<\xe0\x80\x80><\xed\xa0\x80><\xf4\x90\x80\x80>",
    ),
    ("[^é]", b"\xe0\x80\x80\xed\xa0\x80", b"\xe0\x80\x80<\xed\xa0\x80>"),
    ("[^é]*x", "éx", "é<x>"),
    (".+?", "é€", "<é><€>"),
    (".{2}", "é€a", "<é€>a"),
    (r"a\C|[^a]{2,}", "aébc", b"<a\xc3>\xa9<bc>"),
    (r"[^\s\S]|a", b"ab", b"<a>b"),
    ("(a*)*", b"aab", b"<aa|aa><|>b<|>"),
    ("(a*)+b", b"aab b", b"<aab|aa> <b|>"),
    ("(?:(a)|b)+", b"ab", b"<ab|a>"),
    ("((?:a|b*)*)c", b"abbac", b"<abbac|abba>"),
    ("(a?){3}", b"aa", b"<aa|><|>"),
    ("(a|ab)(c|bcd)?", b"abcd", b"<abcd|a>"),
    ("a(.*?)b", b"aab ab a", b"<aab|a> <ab|> a"),
    (r"\s*(.*)b", b"x \n b", b"x< \n b|>"),
    (r"(\w*)b\b", b"abc ab", b"abc <ab|a>"),
    (r'"([^"\\]*|\\.)*"', r'"a\"b" "" "\\"', r'<"a\"b"|b> <""|> <"\\"|\\>'),
    (r"(\s*|#.*)*x", " #a x\n x x", "< #a x\n x|\n >< x| >"),
    (r"(?:\s*|#.*)*x", "#x x\n#\nx", "<#x x\n#\nx>"),
    (r"(\w*,?)*", "a,b,,c d", "<a,b,,c|c><|> <d|d><|>"),
    ("(a*|b)+", "abba ba", "<abba|a><|> <|>b<a|a><|>"),
    ("(a*|b)*", "bab", "<|>b<ab|b><|>"),
    ("(a*|b)+?c", "abc c", "<abc|b> <c|>"),
    ("(?:a?|b)*", "bab", "<>b<ab><>"),
    ("(|a)+", "aa", "<|>a<|>a<|>"),
    ("(?:(a){0}b*|c)+", b"bc", b"<bc|><|>"),
    ("(|a)+b", "aab b", "<aab|a> <b|>"),
    ("(a*?)*b", "aab", "<aab|aa>"),
    ("(a?b?)*", "abba", "<abba|a><|>"),
    ("(a?){0,2}", "a aaa", "<a|><|> <aa|a><a|><|>"),
    ("(a*|b){1,3}c", "abc bbc", "<abc|b> <bbc|b>"),
    ("(a*|b){2,}", "ab abb", "<a|><|>b<|> <a|><|>b<|>b<|>"),
    ("(^|a|$)+b", "b\naab", "<b|>\n<aab|a>"),
    (r"(\b|a)*", " aa", "<|> <|>a<a|a><|>"),
    ("((a*|b)*c?)*", "abcbac", "<abcbac|bac><|>"),
    ("(é*|b)+", "ébé", "<ébé|é><|>"),
]


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text


def replaced(regex, text, replace=None, seconds=20):
    replace = replace or (
        r"<\0|\1>" if re.search(r"\((?!\?)|\(\?P?<", regex.split(r"\Q")[0]) else r"<\0>"
    )
    rule = Rewrite((), regex, replace, True, 1)
    return rule.applied(as_bytes(text), 1 << 30, monotonic() + seconds)[0]


@pytest.mark.parametrize(("regex", "text", "result"), RECORDED)
def test_recorded_answers(regex, text, result):
    assert replaced(regex, text) == as_bytes(result)


def test_random_rules():
    numbers = random.Random(1)
    atoms = r"a b é . [^a] [ab] \s \w \C (?:a|bé) (?i:É) \n".split()
    counts = ["", "", "", "*", "+", "?", "*?", "+?", "{2}", "{1,2}", "{2,}"]
    anchors = ["^", "$", r"\b", r"\B", "|", *[""] * 12]
    letters = [b"a", b"a", b"b", b" ", b"\n", b"\x80", "é".encode(), "€".encode()]

    def pick(items):
        return items[int(numbers.random() * len(items))]  # the same in every Python

    def some():
        return "".join(pick(anchors) + pick(atoms) + pick(counts) for _ in range(pick([0, 1, 2])))

    checksum = 0
    for _ in range(500):
        regex = f"{some()}({some()}){some()}"
        checksum = zlib.crc32(replaced(regex, b"".join(pick(letters) for _ in range(60))), checksum)
    assert checksum == 3012373774


def test_random_loops_over_what_can_be_empty():
    numbers = random.Random(2)
    pieces = r"a b c* a* b? [ab]+ (a) (b*) (c|a)? ^ $ \b".split()

    def pick(items):
        return items[int(numbers.random() * len(items))]

    def some():
        return "".join(pick(pieces) for _ in range(pick([0, 1, 1, 2])))

    checksum = 0
    for _ in range(300):
        loop = f"({some()}|{some()}|{some()})" + pick("* + *? +? {0,2} {2,}".split())
        regex = pick([loop, loop + some(), f"({loop}c)+"]) + "()"
        text = "".join(pick("aabbc \n") for _ in range(30))
        checksum = zlib.crc32(replaced(regex, text, r"<\0|\1|\2>"), checksum)
    assert checksum == 3477242240


def test_groups_by_name():
    assert replaced("(?P<n>a)(?<m>b)(?<n>c)(?<é>d)?", "abc", r"\g<m>\g<n>\g<3>\g<é>") == b"bac"


@pytest.mark.parametrize(
    "regex",
    r"""(?=a) (?<!a) (a)\1 (?P<n>a)(?P=n) (?>a) a*+ a** a{2}{3} * (?x)a (?#a) (?-) (?<>a) (?<a-b>a)
    \Z \G \K \e \8 \é \x{110000} \xg \p{greek} \p{Cn} \p{Garay} [[:all:]] [\b] [b-a] [a-\d] [] ( )
    a{1001} a{2,1} (a{100}){11} a\ """.split(),
)
def test_what_re2_refuses(regex):
    with pytest.raises(InvalidText, match="does not parse"):
        replaced(regex, "", "x")


@pytest.mark.parametrize(
    "regex", ["(a*?,?)*", "(,?(a*|b))*", "(?:|bc*)*", "(?:(?:|b*|b)+|)+", "(?:(?:a|a)??)*"]
)
def test_a_loop_whose_result_would_differ(regex):
    with pytest.raises(InvalidText, match="match nothing first"):
        replaced(regex, "")


@pytest.mark.parametrize(
    ("regex", "text"),
    [("[Ss]|x", "ſ"), ("[^é]|é", b"\xe0\x80\x80"), (r"\x{d800}", b"\xed\xa0\x80")],
)
def test_bytes_on_which_the_result_could_differ(regex, text):
    assert replaced(regex, b"\n\xff", "\n") == b"\n\xff"
    with pytest.raises(OverLimit, match="no certain result"):
        replaced(regex, text)


@pytest.mark.parametrize(
    "regex",
    [
        "(" * 500 + ")" * 500,
        "(" * 25 + "a" + "b)+" * 25,
        "a{1000}" * 200,
        r"\x{10ffff}" * 500,
        "(" + "a||" * 60 + ")*",
        "((a?){500}|b)*" * 2000,
    ],
    ids=["deep", "nested", "counted", "wide", "ways", "loops"],
)
def test_a_regex_too_large_to_compile(regex):
    with pytest.raises(InvalidText, match="too large"):
        replaced(regex, "")


def test_nested_counts():
    assert replaced("((a{10}){10}){10}", "a" * 1001, "x") == b"xa"


def test_the_deadline_interrupts_one_search():
    with pytest.raises(OverLimit, match="takes too long"):
        replaced("^(a|aa|[ab]){1,1000}$", "a" * 900 + "!", seconds=0.2)


@pytest.mark.parametrize(
    "regex",
    [
        r"(.*)foo",
        r"\s*$",
        r"^(\s*)from x",
        r'"(.*?)"foo',
        r"\w+\s*=.*foo",
        r"(.*),(.*)bar",
        r".*x$|\S+;y",
    ],
)
def test_long_lines_and_runs(regex):
    line = "foo from x" + 'a = "é", ' * 20_000 + " " * 200_000 + "."
    text = "foo from x" + "\n" * 200_000 + line + "\nbar"
    assert replaced(regex, text, r"\0") == text.encode()
