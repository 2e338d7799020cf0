import pytest
from harness import CONFIG

OLD = '''
import os
raise SystemExit("never imported")

class Cache:
    size: int = 16
    hash_block_size: int | None = None
    """The tokens that one prefix hash covers."""
    eager: bool = True
    swap: int = 4

def main(parser):
    parser.add_argument("--max-len", default=1)
    return os.getenv("APP_MODE", "fast")
'''
SETTINGS = "fork/settings/a.yaml"


def findings(world, new, settings, code, elsewhere=None):
    world.release({"app/config.py": OLD, "app/same.py": elsewhere or ""}, "v1.1.0")
    repo = world.fork(
        settings,
        config='audit: [{files: "fork/settings/*", against: "app/**/*.py"}]\n',
        tag="v1.1.0",
    )
    world.release(new if isinstance(new, dict) else {"app/config.py": new})
    return [
        (f["rule"], f["line"], f["message"])
        for f in repo.ask("preflight", "v2.0.0", code=code).json["findings"]
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {SETTINGS: "engine:\n  hash-block-size: 1\n  size: 2\n  ours: 3\n"},
        {"fork/settings/a.json": '{"engine": [\n{"hash_block_size": 1}]}'},
        {"fork/settings/a.toml": "[engine]\nhash-block-size = 1"},
    ],
)
def test_a_renamed_field(world, settings):
    new = (
        OLD.replace("hash_block_size", "prefix_match_unit")
        + 'def f(\n    hash_block_size: int = 1\n):\n    """hash_block_size: gone"""\n'
    )
    [(rule, line, message)] = findings(world, new, settings, 1)
    assert (rule, line) == ("setting-removed", 2)
    assert message.endswith("its likely new name is prefix_match_unit")


def test_flags_and_variables(world):
    new = OLD.replace("max-len", "max-length").replace("APP_MODE", "APP_SPEED")
    found = findings(
        world,
        new,
        {SETTINGS: "max_len: 1", "fork/settings/prod.env": "export APP_MODE=x\nOURS=1"},
        1,
    )
    assert [message.split()[-1] for _, _, message in found] == ["APP_SPEED", "max_length"]


def test_changed_defaults(world):
    new = (
        OLD.replace("= 16", "= 32").replace("True", "False").replace("= 4", "= Field(default=SWAP)")
        + "SWAP = 4"
    )
    assert [
        (rule, message.split(" in v2")[0])
        for rule, _, message in findings(world, new, {SETTINGS: "size: 1\nswap: 1"}, 0)
    ] == [
        ("default-changed", "the default of Cache.size changes from 16 to 32"),
        ("unset-default-changed", "the default of Cache.eager changes from True to False"),
    ]


def test_a_setting_that_moved_is_no_alarm(world):
    assert (
        findings(world, {"app/config.py": None, "app/moved.py": OLD}, {SETTINGS: "size: 1"}, 0)
        == []
    )


def test_a_setting_that_an_unchanged_file_defines_is_no_alarm(world):
    assert (
        findings(world, "", {SETTINGS: "size: 1"}, 0, elsewhere="class Other:\n    size = 1\n")
        == []
    )


def test_source_that_does_not_parse_is_no_removal(world):
    assert [
        rule for rule, _, _ in findings(world, OLD + "new syntax!", {SETTINGS: "size: 1"}, 0)
    ] == ["setting-unconfirmed"]


@pytest.mark.parametrize(
    ("settings", "against", "words"),
    [
        ({}, "src/*.py", "`files` match no"),
        ({SETTINGS: "a: 1"}, "gone/*.py", "`against` matches no"),
    ],
)
def test_patterns_that_match_nothing(world, settings, against, words):
    repo = world.fork(settings, config=f'audit: [{{files: "{SETTINGS}", against: "{against}"}}]\n')
    world.release({"x": "x"})
    result = repo.ask("preflight", "v2.0.0")
    assert result.found("warning") == [("audit-empty", CONFIG)]
    assert words in result.json["findings"][0]["message"]


def test_settings_that_do_not_parse(world):
    [(rule, line, _)] = findings(world, "", {SETTINGS: "size: 1\nswap: a: b\n"}, 2)
    assert (rule, line) == ("bad-settings", 2)
