"""Pins in `go.mod` and `package.json` against what upstream now asks for."""

import json

import pytest
from harness import PINS, World, waiting_in

from fork.manifests.npm import overlap

NET = "example.org/net"
PNPM = "pnpm-workspace.yaml"
OVERRIDE = {"overrides": {"foo": "1.2.1"}}
STOPS, WARNS, PASSES = ["error"], ["warning"], []


def go_mod(version, more="", name="example.org/app"):
    return f"module {name}\n\nrequire (\n\t{NET} {version}\n)\n\ngo 1.22\n\n// end\n{more}"


def package(wanted=None, **more):
    asked = {"dependencies": {"foo": wanted}} if wanted else {}
    return json.dumps({"name": "app", **asked, "a": 1, "b": 2, **more}, indent=2) + "\n"


def pins(spec, *files):
    listed = f", files: {list(files)}" if files else ""
    return {PINS: f"it: {{spec: {json.dumps(spec)}, reason: why, until: pr:9{listed}}}\n"}


def forked(folder, old, ours, new, spec, kind="edit"):
    world = World(folder, old)
    ledger = "".join(f"{kind if x in old else 'add'} {x} permanent why\n" for x in ours)
    repo = world.fork(ours | pins(spec, *ours), ledger)
    world.release(new)
    return repo


def found(repo, *command):
    answer = repo.ask(*command or ("preflight", "v2.0.0"), code=None).json
    return [each for each in answer["findings"] if each["rule"] == "pin-conflict"]


def outcome(repo, *command):
    return [each["severity"] for each in found(repo, *command)]


@pytest.mark.parametrize(
    ("instead", "new", "expected"),
    [
        (f"{NET} v1.2.1", "v1.2.1", PASSES),
        (f"{NET} v1.10.0", "v1.9.0", PASSES),
        (f"{NET} v1.5.0-rc.1", "v1.5.0", STOPS),
        (f"{NET} v1.1.0", "v1.2.0", PASSES),  # on purpose, and upstream has not moved
        (f"{NET} v1.1.0", "v1.2.1", STOPS),
        ("k3s.io/net v1.2.1-k3s1", "v1.5.0", STOPS),
        ("k3s.io/net v1.5.0-k3s1", "v1.5.0", PASSES),
        ("k3s.io/net v1.5.0-rc.1-k3s1", "v1.5.0", STOPS),
        ("k3s.io/net v1.5.0-0.20240101000000-0123456789ab", "v1.5.0", STOPS),
        ("k3s.io/net v0.0.0-20240101000000-0123456789ab", "v1.5.0", WARNS),
        ("../net", "v1.5.0", WARNS),
        ("../net", "v1.2.0", PASSES),
    ],
)
def test_a_replace(tmp_path, instead, new, expected):
    ours = go_mod("v1.2.0", f"replace (\n\t{NET} => {instead} // a fix\n)\n")
    files = ({"go.mod": each} for each in (go_mod("v1.2.0"), ours, go_mod(new)))
    assert outcome(forked(tmp_path, *files, f"{NET} => {instead}")) == expected


def test_a_sync_stops_until_it_is_waived_and_a_review_shows_it(tmp_path):
    ours = go_mod("v1.2.0", f"replace {NET} => {NET} v1.2.1\n")
    others = {"go.mod": go_mod("v1.9.0", name="example.org/root")}
    old, ours, new = ({"api/go.mod": x} for x in (go_mod("v1.2.0"), ours, go_mod("v1.5.0")))
    repo = forked(tmp_path, old, ours, new | others, f"{NET}@v1.2.1")
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert finding["message"].endswith(f"v2.0.0's {NET} v1.5.0 (api/go.mod)")
    assert finding["hint"].endswith("--waive pin-conflict:it")
    before = repo.head
    repo.fork("sync", "v2.0.0", "--waive", "pin-conflict:it")
    assert outcome(repo, "review", before) == WARNS


@pytest.mark.parametrize(
    "ours", [go_mod("v1.1.0"), go_mod("v1.2.0", f"replace {NET} v1.2.0 => {NET} v1.1.0\n")]
)
@pytest.mark.parametrize("kind", ["own", "edit"])
def test_the_forks_side_is_kept(tmp_path, ours, kind):
    files = ({"go.mod": each} for each in (go_mod("v1.2.0"), ours, go_mod("v1.5.0")))
    repo = forked(tmp_path, *files, f"{NET}@v1.1.0", kind)
    command = ("sync", "v2.0.0", "--ours", "go.mod")
    if kind == "edit":
        assert outcome(repo, "sync", "v2.0.0") == PASSES  # the conflict comes first
        waiting_in(repo).write({"go.mod": ours})
        waiting_in(repo).git("add", "go.mod")
        command = ("sync", "--continue")
    assert outcome(repo, *command) == STOPS
    repo.fork(*command, "--waive", "pin-conflict:it")
    assert repo.read("go.mod") == ours


@pytest.mark.parametrize(("theirs", "expected"), [("k3s1", PASSES), ("k3s2", STOPS)])
def test_upstreams_own_replace_is_what_it_asks_for(tmp_path, theirs, expected):
    line = f"replace {NET} => k3s.io/net v1.2.1-"
    texts = go_mod("v1.2.0"), go_mod("v1.2.0", f"{line}k3s1\n"), go_mod("v1.5.0", line + theirs)
    repo = forked(tmp_path, *({"go.mod": x} for x in texts), "k3s.io/net@v1.2.1-k3s1", "own")
    assert outcome(repo, "sync", "v2.0.0", "--ours", "all") == expected


@pytest.mark.parametrize(
    ("path", "more", "place"),
    [
        ("fork/go.mod", "", "go.mod"),
        ("fork/go.mod", "require example.org/api v1.0.0\n", "api/go.mod"),
        ("go.work", "", "go.mod api/go.mod"),
    ],
)
def test_a_file_that_the_fork_adds(tmp_path, path, more, place):
    old, new = (
        {"go.mod": go_mod(x), "api/go.mod": go_mod(x, name="example.org/api")}
        for x in ("v1.2.0", "v1.5.0")
    )
    ours = {path: f"{more}replace {NET} => {NET} v1.2.1\n"}
    findings = found(forked(tmp_path, old, ours, new, f"{NET} v1.2.1"))
    assert [each["message"].split()[-1].strip("()") for each in findings] == place.split()


@pytest.mark.parametrize(
    ("flags", "path"),
    [
        (["--take", "src/:lib/"], "go.mod"),
        (["--take", "./:lib/"], "go.mod"),
        (["--external"], "build/go.mod"),
    ],
)
def test_other_shapes(tmp_path, flags, path):
    world = World(tmp_path, {"go.mod": go_mod("v1.2.0"), "src/a.go": "a\n"})
    ours = go_mod("v1.2.0", f"replace {NET} => {NET} v1.2.1\n", name="example.org/ours")
    repo = world.downstream({path: ours}, *flags, "--base", "v1.0.0")
    repo.commit(pins(f"{NET}@v1.2.1"))
    world.release({"go.mod": go_mod("v1.5.0")})
    assert outcome(repo) == STOPS


def test_a_raised_requirement_that_upstream_passes(tmp_path):
    files = ({"go.mod": go_mod(each)} for each in ("v1.2.0", "v1.2.1", "v1.5.0"))
    repo = forked(tmp_path, *files, f"{NET}@v1.2.1")
    assert outcome(repo) == outcome(repo, "sync", "v2.0.0") == STOPS


def test_a_pin_that_retires_stops_nothing(tmp_path):
    ours = go_mod("v1.2.0", f"\nreplace {NET} => {NET} v1.2.1\n")
    files = ({"go.mod": each} for each in (go_mod("v1.2.0"), ours, go_mod("v1.5.0")))
    repo = forked(tmp_path, *files, f"{NET}@v1.2.1")
    repo.commit({PINS: repo.read(PINS).replace("pr:9", "release:2.0.0")})
    repo.fork("sync", "v2.0.0")
    assert "v1.2.1" not in repo.read("go.mod")


def test_a_moved_file_is_no_moved_requirement(tmp_path):
    ours = {"a/go.mod": go_mod("v1.2.0", f"replace {NET} => {NET} v1.1.0\n")}
    new = {"a/go.mod": None, "b/go.mod": go_mod("v1.2.0")}
    repo = forked(tmp_path, {"a/go.mod": go_mod("v1.2.0")}, ours, new, f"{NET}@v1.1.0")
    repo.fork("sync", "v2.0.0")


@pytest.mark.parametrize(
    ("table", "spec", "expected"),
    [
        ({"overrides": {"foo": "1.2.1"}}, "foo@1.2.1", STOPS),
        ({"overrides": {"foo": "1.6.0"}}, "foo@1.6.0", PASSES),
        ({"overrides": {"foo": "~1.2.1"}}, "foo@~1.2.1", STOPS),
        ({"overrides": {"foo": "^1.2.1"}}, "foo@^1.2.1", PASSES),
        ({"overrides": {"foo": {".": "1.2.1"}}}, '".": "1.2.1"', STOPS),
        ({"overrides": {"foo@^1": "1.2.1"}}, '"foo@^1": "1.2.1"', STOPS),
        ({"overrides": {"foo@<1.2.1": "1.2.1"}}, '"foo@<1.2.1": "1.2.1"', PASSES),
        ({"overrides": {"bar": {"foo": "1.2.1"}}}, "foo@1.2.1", PASSES),
        ({"overrides": {"app": {"foo": "1.2.1"}}}, "foo@1.2.1", STOPS),
        ({"overrides": {"foo": "1.2.1", "@types/foo": "1.2.1"}}, "@types/foo@1.2.1", PASSES),
        ({"overrides": {"foo": "npm:@us/foo@1.2.1"}}, '"foo": "npm:@us/foo@1.2.1"', STOPS),
        ({"overrides": {"foo": "github:us/foo#fix"}}, '"foo": "github:us/foo#fix"', WARNS),
        ({"overrides": {"foo": "$b"}, "devDependencies": {"b": "1.2.1"}}, "foo@$b", STOPS),
        ({"resolutions": {"**/foo": "1.2.1"}}, "foo@1.2.1", STOPS),
        ({"resolutions": {"@a/bar/foo": "1.2.1"}}, '"@a/bar/foo": "1.2.1"', PASSES),
        ({"resolutions": {"foo": "patch:foo@npm%3A1.2.1#./p"}}, "patch:foo@npm%3A1.2.1", STOPS),
        ({"pnpm": {"overrides": {"foo@>=1 <2": "1.2.1"}}}, '"foo@>=1 <2": "1.2.1"', STOPS),
        ({"pnpm": {"overrides": {"bar@1>foo": "1.2.1"}}}, '"bar@1>foo": "1.2.1"', PASSES),
    ],
)
def test_an_override(tmp_path, table, spec, expected):
    texts = package("^1.2.0"), package("^1.2.0", **table), package("^1.5.0")
    assert outcome(forked(tmp_path, *({"package.json": x} for x in texts), spec)) == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (package("^1.0.0"), PASSES),
        (package("^1.2.0", x=1), PASSES),
        (package("^1.5.0"), STOPS),
        (package("next"), WARNS),
        (package("^1.5.0", overrides={"foo": "1.1.0"}), STOPS),
        ("{", WARNS),
    ],
)
def test_an_exact_dependency(tmp_path, new, expected):
    files = ({"package.json": x} for x in (package("^1.2.0"), package("1.0.1"), new))
    repo = forked(tmp_path, *files, "foo@1.0.1", "own")
    assert outcome(repo, "sync", "v2.0.0", "--ours", "all") == expected


@pytest.mark.parametrize(
    ("folder", "expected"), [("libs/a", STOPS), ("libs/old", PASSES), ("examples/a", PASSES)]
)
@pytest.mark.parametrize("tool", ["npm", "pnpm"])
def test_workspaces(tmp_path, tool, folder, expected):
    members = ["./{apps,libs}/*", "!**/old/**"]
    root, ours = ({"package.json": package(workspaces=members, **x)} for x in ({}, OVERRIDE))
    if tool == "pnpm":
        root = {"package.json": package(), PNPM: f"packages: {members}\n"}
        ours = {PNPM: root[PNPM] + "overrides:\n  'foo': 1.2.1\n"}
    old, new = ({f"web/{folder}/package.json": package(x)} for x in ("^1.2.0", "^1.5.0"))
    root, ours = ({f"web/{path}": text for path, text in x.items()} for x in (root, ours))
    spec = "'foo': 1.2.1" if tool == "pnpm" else "foo@1.2.1"
    assert outcome(forked(tmp_path, root | old, ours, new, spec)) == expected


@pytest.mark.parametrize(("new", "expected"), [(package("^1.5.0"), STOPS), ("{", WARNS)])
def test_a_package_that_the_fork_adds(tmp_path, new, expected):
    old, ours = {"package.json": package("^1.2.0")}, {"fork/package.json": json.dumps(OVERRIDE)}
    assert outcome(forked(tmp_path, old, ours, {"package.json": new}, "foo@1.2.1")) == expected


def test_a_catalog_holds_upstreams_range(tmp_path):
    old, new = (
        {PNPM: f"packages: [a]\ncatalog: {{foo: {x}}}\ncatalogs: {{next: {{foo: {y}}}}}\n"}
        for x, y in (("^1.2.0", "^2.0.0"), ("^1.5.0", "^3.0.0"))
    )
    old["a/package.json"] = package("catalog:")
    repo = forked(tmp_path, old, {"a/package.json": package("1.2.1")}, new, "foo@1.2.1")
    [finding] = found(repo)
    assert finding["message"].endswith("foo ^1.5.0 (a/package.json)")


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("1.2.3", "1.x || 3", True),
        ("0.3.0", "^0.2.0", False),
        (">1.2.3", "<1.2.4", False),
        (">1.2.3", "<=1.2.4", True),
        ("<2", "*", True),
        ("1.0.0 - 1.4", "~1.5", False),
        ("1.6.0-fix.1", "^1.5.0", True),
        ("npm:@us/foo@1.5.0-us.1", "^1.5.0", True),
        ("1.2.3", "workspace:*", None),
        ("1.2.3", "latest", None),
    ],
)
def test_ranges(one, other, expected):
    assert overlap(one, other) is overlap(other, one) is expected
