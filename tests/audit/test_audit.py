import sysconfig
from pathlib import Path

import pytest
from harness import CONFIG

from fork.audit.settings import Sources, UpstreamSettings
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.patterns import Pattern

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
    assert [message.split()[-1] for _, _, message in found] == ["max_length", "APP_SPEED"]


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


@pytest.mark.parametrize(
    ("settings", "other", "expected"),
    [
        ("size: 1", "size = 1", ["setting-removed"]),
        ("size: 1\neager: no", "size = 1", ["setting-removed"]),
        ("size: 1\neager: no", "size = 1\n    eager = 1", ["setting-unconfirmed"]),
        ("size: 1\ncolour: red", "size = 1\n    colour = 1", []),
    ],
)
def test_a_removal_is_found_by_class(world, settings, other, expected):
    new, elsewhere = OLD.replace("    size: int = 16\n", ""), f"class Other:\n    {other}\n"
    found = findings(
        world, new, {SETTINGS: settings}, int("setting-removed" in expected), elsewhere
    )
    assert [rule for rule, _, _ in found] == expected


@pytest.mark.parametrize(
    "new",
    [
        OLD.replace("class Cache:", "class Store:"),
        OLD.replace(
            "class Cache:\n    size: int = 16", "class Base:\n    size = 16\nclass Cache(Base):"
        ),
    ],
)
def test_a_field_of_a_renamed_class_or_of_a_base_is_still_there(world, new):
    assert findings(world, new, {SETTINGS: "size: 1"}, 0) == []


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


ENGINE = """
from app.kinds import Backend, Kind
LIMIT = 8

class Engine:
    caching: bool | None = None
    dtype: Literal["auto", "fp8"] | None = None
    kind: "Kind" = "lru"
    backend: Optional[Backend] = None
    free: Literal["a", "b"] | str = "a"
    workers: int = count() * 2

    def resolve(self, model):
        name = model.name  # unrelated
        wanted = model.supported and not model.is_hybrid
        if self.caching is None:
            self.caching = wanted and self.fits()

    def fits(self):
        return self.size < LIMIT

class Layer:
    def __init__(self):
        self.caching = 1

def main(parser):
    parser.add_argument("--mode", choices=["fast", "safe"])
    return os.environ[MODE]

MODE = "APP_MODE"
"""
KINDS = 'Kind = Literal["lru", "lfu"]\nclass Backend(str, Enum):\n    RAY = "ray"\n    MP = "mp"\n'


def engine(world, files, old, new, config=""):
    before = {"app/engine.py": ENGINE, "app/kinds.py": KINDS}
    world.release(before, "v1.1.0")
    config += 'audit: [{files: "fork/settings/**", against: "app/*.py"}]\n'
    repo = world.fork(
        {f"fork/settings/{k}": v for k, v in files.items()}, config=config, tag="v1.1.0"
    )
    assert old in ENGINE + KINDS
    world.release({path: text.replace(old, new) for path, text in before.items()})
    return repo


def rules(repo, tag="v2.0.0"):
    return [each["rule"] for each in repo.ask("preflight", tag, code=None).json["findings"]]


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (" and not model.is_hybrid", "", "-wanted = model.supported and (not model.is_hybrid)"),
        ("self.caching is None", "model.new", "+if model.new:"),
        ("size < LIMIT", "size > LIMIT", "+    return self.size > LIMIT"),
        ("count() * 2", "count()", "+Engine.workers = count()"),
        ("model.name  # unrelated", "model.title", None),
        ("wanted and self.fits()", "(\n  wanted and self.fits())  # why", None),
        ("self.caching = 1", "self.caching = 2", None),
    ],
)
def test_code_that_assigns_a_key(world, old, new, shown):
    repo = engine(world, {"a.yaml": "no-caching: true\nworkers: 2"}, old, new)
    found = repo.ask("preflight", "v2.0.0").json["findings"]
    assert [each["rule"] for each in found] == ["setting-code-changed"] * bool(shown)
    assert not shown or shown in found[0]["detail"].split("\n")


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.yaml", "dtype: fp8", ', "fp8"', ""),
        ("a.json", '{"kind": "lfu"}', ', "lfu"', ""),
        ("a.toml", "backend = 'ray'", '    RAY = "ray"\n', ""),
        ("a.yaml", "command: [serve, --mode, safe]", ', "safe"', ""),
        ("run.sh", "serve --x \\\n  --mode=safe", ', "safe"', ""),
        ("run", "#!/bin/sh\nserve --dtype 'fp8'", ', "fp8"', ""),
        ("Dockerfile", 'CMD ["serve", "--mode", "safe"]', ', "safe"', ""),
        ("a.py", "Engine(dtype='fp8')", ', "fp8"', ""),
        ("a.py", "Engine(backend=Backend.RAY)", '    RAY = "ray"\n', ""),
        ("a.py", "os.system('serve --mode safe')", ', "safe"', ""),
        ("a.yaml", "ours: &d fp8\ndtype: *d", ', "fp8"', ""),
        ("Dockerfile", 'CMD ["serve","--mode","safe"]', ', "safe"', ""),
        ("run.sh", 'serve --name "a #1" --via git --mode fast safe', ', "safe"', ""),
        ("run.sh", 'serve --at $(git describe) --mode "${MODE:-safe}"', ', "safe"', ""),
        ("a.py", "run(['serve', '--mode', 'safe'])", ', "safe"', ""),
    ],
)
def test_a_value_that_is_no_longer_admitted(world, name, text, old, new):
    repo = engine(world, {name: text}, old, new)
    assert repo.refuses("sync", "v2.0.0").rules() == ["setting-value-removed"]
    repo.fork("sync", "v2.0.0", "--waive", "setting-value-removed")


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [("free: b", ', "b"', ""), ("dtype: auto", ', "fp8"', ""), ("dtype: fp8", '"fp8"', "*MORE")],
)
def test_a_value_that_is_or_may_be_admitted(world, text, old, new):
    assert rules(engine(world, {"a.yaml": text}, old, new)) == []


@pytest.mark.parametrize(
    "files",
    [
        {"Dockerfile": "ENV A=1 \\\n  APP_MODE=x"},
        {"Dockerfile": "ENV APP_MODE x"},
        {"run.sh": "APP_MODE=x serve"},
        {"run.sh": "cd app;APP_MODE=x serve"},
        {"run.sh": ': "${APP_MODE:=x}"'},
        {"run.sh": "export APP_MODE"},
        {"a.yaml": "env:\n- name: APP_MODE\n  value: x"},
        {"a.py": "os.environ['APP_MODE'] = 'x'"},
        {"a.yaml": "environment:\n- APP_MODE=x"},
    ],
)
def test_a_variable_that_is_no_longer_read(world, files):
    repo = engine(world, files, "os.environ[MODE]", "1\nclass Old:\n    APP_MODE = 1")
    assert rules(repo) == ["setting-removed"]


def test_a_variable_that_may_still_be_read(world):
    repo = engine(world, {"a.env": "APP_MODE=x"}, "os.environ[MODE]", "settings.get('APP_MODE')")
    assert rules(repo) == ["setting-unconfirmed"]


@pytest.mark.parametrize(
    "files",
    [
        {"run.sh": "sudo pip install --mode safe x && curl --mode safe  # serve --mode safe"},
        {"Dockerfile": "RUN --mode=safe git clone --mode safe"},
        {"a.py": "os.makedirs('x', mode='safe'); open('x', mode='safe')"},
    ],
)
def test_what_other_programs_are_given_is_not_audited(world, files):
    assert rules(engine(world, files | {"a.yaml": "workers: 1"}, ', "safe"', "")) == []


def test_a_row_for_each_key_and_a_word_on_each_file(world):
    keys = "dtype: auto\nworkers: 1\nkind: lru\nours: 1\nbacknd: ray\n"
    files = {"a.yaml": keys, "b.ini": "x", "c.sh": "pip install --dtype x # --kind"}
    repo = engine(world, files, 'kind: "Kind" = "lru"', "")
    repo.fork("preflight", "v2.0.0", code=1)
    world.release({"app/engine.py": world.upstream.read("app/engine.py").replace("* 2", "")}, "v3")
    result = repo.ask("preflight", "v3", code=1)
    assert {each["key"]: each["state"] for each in result.json["settings"]} == {
        "kind": "removed",
        "workers": "changed",
        "ours": "not found",
        "backnd": "not found",
        "dtype": "unchanged",
    }
    assert result.json["settings"][-1]["upstream"] == {
        "name": "Engine.dtype",
        "path": "app/engine.py",
        "line": 7,
    }
    assert ("settings-unread", "fork/settings/b.ini") in result.found("warning")
    assert "setting-misspelt" in result.rules("warning")


def test_a_waived_key_is_reported_again(world):
    repo = engine(world, {"a.yaml": "kind: lru\ndtype: auto"}, 'kind: "Kind" = "lru"', "")
    repo.fork("sync", "v2.0.0", "--waive", "setting-removed:kind")
    for number in range(3, 8):
        world.release({"x": str(number)}, f"v{number}.0.0")
        assert repo.ask("sync", "latest").rules("warning") == ["setting-removed"]


def test_the_step_for_a_removal_in_a_carried_folder_works(world):
    config = 'carry: [{path: "fork/{tag}"}]\naudit: [{files: "fork/{tag}/*", against: "app/*"}]\n'
    world.release({"app/config.py": OLD}, "v1.1.0")
    repo = world.fork({"fork/v1.1.0/a.yaml": "size: 1\nswap: 1\n"}, config=config, tag="v1.1.0")
    world.release({"app/config.py": OLD.replace("swap", "other")})
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert finding["path"] == "fork/v1.1.0/a.yaml"
    repo.spawn("-c", finding["hint"].split("`")[1], program="sh")
    assert repo.has("fork/v2.0.0/a.yaml")
    repo.commit({"fork/v2.0.0/a.yaml": "size: 1\n"})
    repo.fork("sync", "v2.0.0")


def test_the_look_at_the_text_misses_no_setting_that_the_parser_finds(world):
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted([*library.glob("[a-d]*.py"), *library.glob("http/*.py")])
    head = world.release({f"app/{n}.py": file.read_bytes() for n, file in enumerate(files)})
    repo = Repository(str(world.upstream.path))
    upstream = UpstreamSettings(Tree.of(repo, head), [Pattern.parse("app/*")], Sources())
    settings = [each for path in upstream.files for each in upstream.in_file(path)]
    assert len(settings) > 300
    assert [x[:3] for x in settings if x.path not in upstream.paths_by_name.get(x.name, ())] == []
    repo.close()
