"""Each limit that docs/reference/files.md states holds exactly."""

import pytest
from harness import CONFIG, series

from fork.config import parse_config
from fork.findings import BadInput
from fork.ledger.format import parse_ledger
from fork.patches.format.series import require_few_enough
from fork.paths import Places

URL = "upstream:\n  url: x\n"


def entries(paths):
    return "".join(f"del {path} permanent r\n" for path in paths)


@pytest.mark.parametrize(
    ("parse", "limit", "text_of"),
    [
        (parse_ledger, 200_000, lambda n: "#\n" * n),
        (parse_ledger, 16_384, lambda n: "#" * n),
        (parse_ledger, 50_000, lambda n: entries(range(n))),
        (parse_ledger, 1000, lambda n: entries(f"src/*{each}*.py" for each in range(n))),
        (parse_ledger, 500, lambda n: entries(f"src/*{each}*" for each in range(n))),
        (parse_ledger, 4096, lambda n: entries(["a" * n])),
        (parse_ledger, 64, lambda n: entries(["a*" * n])),
        (parse_ledger, 32, lambda n: f"del a until:{','.join(f'pr:{x + 1}' for x in range(n))} r"),
        (
            parse_config,
            1000,
            lambda n: URL + "  take:\n" + "".join(f"    a{x}: b{x}\n" for x in range(n)),
        ),
        (
            parse_config,
            200,
            lambda n: URL + "  rewrite:\n" + "  - {files: a, find: b, replace: c}\n" * n,
        ),
    ],
    ids=[
        "lines",
        "length",
        "entries",
        "alike",
        "open",
        "path",
        "stars",
        "criteria",
        "take",
        "rules",
    ],
)
def test_a_limit_of_a_format(parse, limit, text_of):
    parse(text_of(limit).encode(), Places())
    # Only the limit on patterns that look alike has a message without its number.
    with pytest.raises(BadInput, match=rf"\b({limit}|{limit:,}) |too many patterns start"):
        parse(text_of(limit + 1).encode(), Places())


def test_the_number_of_patches():
    require_few_enough(5000, "series")
    with pytest.raises(BadInput, match="over 5,000 patches"):
        require_few_enough(5001, "series")


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("fork/alignment.ledger", 8 << 20),
        (CONFIG, 256 << 10),
        ("fork/upstream.lock", 256 << 10),
        ("fork/pins.yaml", 256 << 10),
        ("fork/patches/one.patch", 64 << 20),
    ],
)
def test_the_size_of_a_file(world, path, limit):
    repo = world.fork(series(one=world.diff({"README.md": "x\n"})) | {path: "#" * (limit + 1)})
    assert repo.ask("check", code=2).found() == [("over-limit", path)]


def test_the_number_of_differing_paths(world, monkeypatch):
    repo = world.fork()
    monkeypatch.setattr("fork.git.trees.MAX_CHANGES", 2)
    assert repo.ask("check", code=2).rules() == ["over-limit"]
