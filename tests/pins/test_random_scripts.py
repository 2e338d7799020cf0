"""Runs generated scripts and Dockerfiles before and after, with stand-ins that record."""

import random
import re
import subprocess

from conftest import EXAMPLES
from hypothesis import given, settings
from hypothesis import strategies as st

from fork.pins.files.editing import Facts, without_pins
from fork.pins.files.plain import UnsafeEdit
from fork.pins.format import Pin

PINS = [Pin(name, f"{name}==1.0", "why", (), ()) for name in ("foo", "bar")]
SPECS = {pin.spec for pin in PINS}
PRELUDE = """exec 3>&1 >/dev/null; FLAGS=-i; NONE=
pip() { echo pip "$@" >&3; }; uv() { echo uv "$@" >&3; }; conda() { echo conda "$@" >&3; }
step() { echo step "$@" >&3; }
"""
INSTALLERS = {
    "pip install": ["--no-cache-dir", "-i URL", "-qU", "-r pkg.txt", "--odd VALUE", "$FLAGS URL"],
    "uv pip install": ["--python X", "--no-build-isolation-package X", "-n", "$NONE"],
    "A=1 conda install": ["-y", "-c forge", "-n base", "2>&1"],
}
ARGUMENTS = ["foo==1.0", "foo==1.0", "'bar==1.0'", "pkg", '"pkg>=2"']
TESTS = ["true", "false", "[ a = b ]", "echo 'x #gpu' | grep -q '#gpu'"]


class Writer:
    def __init__(self, rng, is_docker):
        self.rng, self.is_docker = rng, is_docker
        self.is_one_line = is_docker

    def gap(self):
        breaks = [" \\\n  ", " \\\n# a note\n  ", " \\\n\n "][: 3 if self.is_one_line else 1]
        return self.rng.choice([" "] * 6 + breaks)

    def end(self):
        return self.rng.choice([";" + self.gap()] + ["\n", " # note\n"] * (not self.is_one_line))

    def install(self):
        rng, program = self.rng, self.rng.choice(list(INSTALLERS))
        words = rng.sample(INSTALLERS[program], rng.choice([0, 0, 1, 2]))
        words += rng.choices(ARGUMENTS, k=rng.choice([1, 1, 2, 3]))
        rng.shuffle(words)
        return program + "".join(self.gap() + word for word in words)

    def command(self, depth):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.35:
            return self.install()
        if roll < 0.75 or not depth:
            return rng.choice([f"step {rng.randrange(99)}"] * 12 + ["step $?", *TESTS])
        body, other = self.body(depth - 1), self.body(depth - 1)
        return rng.choice(
            [
                f"if {rng.choice(TESTS)}{self.end()}then{self.gap()}{body}fi",
                f"if {self.chain(0)}; then {body}else {other}fi",
                f"if false; then step 0; elif {self.chain(0)}; then {body}fi",
                f"for x in 1 2; do {body}done",
                f"{{ {body}}}",
                f"( {body})",
                f"case a in a) {body} ;; esac",
                f"{{ f{depth}() {{ {body}}}; f{depth}; }}",
            ]
        )

    def chain(self, depth):
        text = self.command(depth)
        for _ in range(self.rng.choice([0, 0, 1, 2])):
            text += self.gap() + self.rng.choice(["&&"] * 7 + ["||"]) + self.gap()
            text += self.command(depth)
        return text + self.rng.choice([""] * 20 + [" | cat", " >/dev/null"])

    def body(self, depth):
        return "".join(self.chain(depth) + self.end() for _ in range(self.rng.choice([1, 1, 2, 3])))

    def file(self):
        start = self.rng.choice(["", "set -e; "])
        if not self.is_docker:
            return start + self.body(1) + "\n"
        text = f"FROM x\nRUN {start}{self.chain(1)}\n"
        self.is_one_line = self.rng.random() < 0.7
        last = f"{self.chain(1)}\n" if self.is_one_line else f"<<EOF\n{self.body(1)}\nEOF\n"
        return f"{text}RUN {last}CMD y\n"


def programs(text, is_docker):
    if not is_docker:
        return [text]
    text, _, heredoc = text.partition("RUN <<EOF\n")
    code, ends, rest = heredoc.partition("EOF\n")
    assert bool(ends) == bool(heredoc)
    joined = re.sub(r"(?m)^[ \t]*(#.*)?\n", "", text + rest).replace("\\\n", "")
    lines = [line.strip() for line in joined.splitlines()]
    assert all(line in ("FROM x", "CMD y") or re.match(r"RUN +\S", line) for line in lines)
    return [line[4:] for line in lines if line.startswith("RUN")] + [code] * bool(heredoc)


def shell(*arguments):
    return subprocess.run(["sh", *arguments], capture_output=True, text=True, timeout=60)


def record(text, is_docker):
    """What ran, and each failure."""
    ran = []
    for program in programs(text, is_docker):
        done = shell("-c", PRELUDE + program)
        assert not done.stderr, program
        ran += [*map(str.split, done.stdout.splitlines()), *[["failed"]] * bool(done.returncode)]
    return ran


def installs_nothing(words):
    return "install" in words and not any(word.startswith("pkg") or word in SPECS for word in words)


def attempt(text, is_docker, pins):
    try:
        path, facts = "Dockerfile" if is_docker else "x.sh", Facts(brought_by=lambda _: "r.txt")
        return without_pins(text.encode(), path, pins, facts)[0].decode()
    except UnsafeEdit:
        return None


def first_that_retires(seed, is_docker, pins, prepare=lambda rng, text: text):
    """Many blocks are refused, rightly. This fails if nearly all are."""
    rng = random.Random(seed)
    for _ in range(400):
        before = prepare(rng, Writer(rng, is_docker).file())
        if before and (after := attempt(before, is_docker, pins)) not in (None, before):
            return before, after
    raise AssertionError("nothing retires")


@settings(max_examples=EXAMPLES or 100)
@given(st.integers(), st.booleans(), st.sampled_from([PINS[:1], PINS]))
def test_the_same_runs_less_the_pin(seed, is_docker, pins):
    before, after = first_that_retires(seed, is_docker, pins)
    specs = {pin.spec for pin in pins}
    names = {pin.name for pin in pins}

    def less(ran):
        rest = ([word for word in words if word not in specs | names] for words in ran)
        return [words for words in rest if not installs_nothing(words)]

    ran = record(after, is_docker)
    assert less(ran) == less(record(before, is_docker)), (before, after)
    assert not any(installs_nothing(words) and names.isdisjoint(words) for words in ran), after
    assert not any(spec in after for spec in specs)


@settings(max_examples=EXAMPLES or 100)
@given(st.integers(), st.booleans())
def test_a_block_around_any_lines_leaves_valid_code(seed, is_docker):
    def parses(text):
        return all(not shell("-nc", code).returncode for code in programs(text, is_docker))

    def with_block(rng, text):
        lines = text.splitlines(keepends=True)
        first, last = sorted(rng.sample(range(len(lines) + 1), 2))
        lines[last:last], lines[first:first] = ["# fork-pin: b end\n"], ["# fork-pin: b begin\n"]
        # Only Docker lets a comment stand within a command.
        marked = "".join(lines)
        return (
            None
            if "\\\n# fork" in (marked.partition("<<EOF")[2] if is_docker else marked)
            else marked
        )

    pins = [Pin("b", "absent==1", "why", (), ())]
    before, after = first_that_retires(seed, is_docker, pins, with_block)
    assert parses(after), (before, after)
    assert not any(map(installs_nothing, record(after, is_docker))), (before, after)
