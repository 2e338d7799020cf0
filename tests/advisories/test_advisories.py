"""Which of upstream's vulnerabilities the fork has, and what a sync does to that."""

import json
import zipfile
from http.server import BaseHTTPRequestHandler

import pytest
import yaml
from archives import Shelf
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from harness import CONFIG, HOSTILE, LOCK, Page, Repo, edited, numbered, outcomes, patched

from fork.advisories.records import Package

APP, LIB, PACKAGE = "src/app.py", "src/lib.py", "  package: pkg:pypi/widget\n"
FIX, MORE = {APP: numbered("app", l3="checked(user)")}, {LIB: numbered("lib", l3="escaped(text)")}


def record(*events, fixes=(), id="PYSEC-1", kind="ECOSYSTEM", package=None, specific=None, **more):
    """Events alternate between introduced and fixed."""
    pairs = [{("introduced", "fixed")[n % 2]: value} for n, value in enumerate(events)]
    affected = {
        "package": package or {"name": "Widget", "ecosystem": "PyPI"},
        "ranges": [{"type": kind, "events": pairs}],
        "ecosystem_specific": specific or {},
    }
    links = [{"type": "FIX", "url": f"https://example.org/widget/commit/{oid}"} for oid in fixes]
    return {
        "id": id,
        "summary": "It trusts input",
        "affected": [affected],
        "references": links,
    } | more


@pytest.fixture
def publish(tmp_path):
    """Into the default database."""
    (tmp_path / "osv").mkdir()

    def write(*records):
        for each in records:
            (tmp_path / f"osv/{each['id']}.json").write_text(json.dumps(each))

    return write


def statuses(repo, *flags, code=None):
    found = repo.ask("advisories", *flags, code=code).json["advisories"]
    return {each["id"]: each["status"] for each in found}


def test_the_ranges_that_include_the_base(world, publish):
    repo = world.fork(config=PACKAGE)
    world.release({"x": "1"}, "v1.0.10")
    last = record("0", id="LAST")
    last["affected"][0]["ranges"][0]["events"].append({"last_affected": "1.0"})
    publish(
        record("0", "1.0.10", "1.1", "1.2", aliases=["CVE-1"]),
        record("0.9", "1.0.9", id="GHSA-1", aliases=["CVE-1"]),
        record("0", "1.0.0", id="OVER"),
        record("0", "1.0.0rc1", "1.0.1", id="LATER"),
        record("1.0.0.dev1", "1.0.post1", id="POST"),
        record("0", id="WITHDRAWN", withdrawn="2024-01-01T00:00:00Z"),
        record("0", id="OTHER", package={"name": "widget", "ecosystem": "npm"}),
        record("0", "one point one", id="ODD"),
        last,
    )
    found = {each["id"]: each for each in repo.ask("advisories", code=1).json["advisories"]}
    assert {name: (each["status"], each["fixed_in"]) for name, each in found.items()} == {
        "PYSEC-1": ("affected", "v1.0.10"),
        "POST": ("affected", "1.0.post1"),
        "LAST": ("affected", "v1.0.10"),
        "ODD": ("under_investigation", None),
    }
    assert found["PYSEC-1"]["aliases"] == ["CVE-1", "GHSA-1"]


@pytest.mark.parametrize(
    ("kind", "lower", "higher"),
    [
        ("npm", "1.0.0-rc.2", "1.0.0-rc.10"),
        ("golang", "1.5.0-beta.1", "1.5.0"),
        ("maven", "1.0-SNAPSHOT", "1.0"),
        ("gem", "1.0.pre", "1.0"),
        ("pypi", "1.0", "1.0.post1"),
    ],
)
def test_each_ecosystem_has_its_order(kind, lower, higher):
    package = Package.of(f"pkg:{kind}/a/b" if kind in ("maven", "golang") else f"pkg:{kind}/a", "")
    assert package.version(lower) < package.version(higher)


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (FIX | MORE, "fixed"),
        (FIX, "under_investigation"),
        ({APP: numbered("app", l3="checked(user)", l20="ours")} | MORE, "fixed"),
        ({APP: numbered("app", l3="# checked(user)")} | MORE, "under_investigation"),
        ({APP: numbered("app", l20="ours")}, "affected"),
    ],
)
@pytest.mark.parametrize("parts", [1, 2])
def test_fixed_needs_all_of_the_fix(world, publish, files, status, parts):
    repo = edited(world, files, config=PACKAGE)
    others = {"tests/test_it.py": "x", "CHANGES.md": "y", "version.py": "V = '1.0.1'\n"}
    fixes = [world.upstream.commit(FIX)] if parts == 2 else []
    publish(record("0", "1.0.1", fixes=[*fixes, world.release(FIX | MORE | others, "v1.0.1")]))
    assert statuses(repo, code=int(status == "affected")) == {"PYSEC-1": status}


def test_a_fix_that_was_picked_and_then_overwritten(world, publish):
    repo = world.fork(ledger="edit src/** permanent x\n", config=PACKAGE)
    fix = world.release(FIX | MORE, "v1.0.1", "Check the user")
    publish(record("0", "1.0.1", fixes=[fix]))
    repo.commit(FIX | MORE, f"Check the user\n\n(cherry picked from commit {fix})")
    assert statuses(repo) == {"PYSEC-1": "fixed"}
    repo.commit({APP: numbered("app", l3="pass")})
    assert statuses(repo) == {"PYSEC-1": "under_investigation"}


def test_an_applied_patch_counts_only_if_the_tree_has_it(world, publish):
    repo = world.fork(config=PACKAGE + "patches: applied\n")
    publish(record("0", "1.0.1", fixes=[world.release(FIX, "v1.0.1")]))
    repo.fork("patches", "add", "PYSEC-1")
    repo.commit()
    assert statuses(repo) == {"PYSEC-1": "fixed"}
    repo.commit({APP: numbered("app")})
    assert statuses(repo) == {"PYSEC-1": "affected"}


@pytest.mark.parametrize(
    ("find", "status"), [("checked(user)", "under_investigation"), ("app line 25", "fixed")]
)
def test_a_fix_that_a_rule_rewrites_is_not_proved(world, publish, find, status):
    rule = f"  rewrite: [{{files: {APP}, find: '{find}', replace: pass}}]\n"
    repo = edited(world, {APP: FIX[APP].replace(find, "pass")}, config=PACKAGE + rule)
    publish(record("0", "1.0.1", fixes=[world.release(FIX, "v1.0.1")]))
    assert statuses(repo) == {"PYSEC-1": status}


def test_a_link_to_the_commit_that_brought_the_fault(world, publish):
    fault = world.release(FIX, "v1.1.0")
    repo = edited(
        world, {APP: numbered("app", l3="checked(user)", l20="x")}, tag="v1.1.0", config=PACKAGE
    )
    world.release({APP: numbered("app")}, "v1.1.1")
    publish(record("1.1.0", "1.1.1", fixes=[fault]))
    assert statuses(repo) == {"PYSEC-1": "affected"}
    assert repo.refuses("patches", "add", "PYSEC-1", code=3).rules() == ["fix-unknown"]


def test_a_link_to_the_commit_that_prepared_the_release(world, publish):
    world.release({"version/version.go": 'Version = "1.1.0"\n'}, "v1.1.0")
    notes = {"version/version.go": 'Version = "1.1.1"\n', "releases/v1.1.1.toml": "fixes = 1\n"}
    repo = world.fork(notes, "edit ** permanent x\nadd releases/ permanent x\n", PACKAGE, "v1.1.0")
    world.upstream.commit(FIX)
    publish(record("0", "1.1.1", fixes=[world.release(notes, "v1.1.1")]))
    assert statuses(repo) == {"PYSEC-1": "affected"}
    assert repo.refuses("patches", "add", "PYSEC-1", code=3).rules() == ["fix-unknown"]


def test_a_link_to_a_commit_that_no_release_has(world, publish):
    repo = edited(world, FIX, config=PACKAGE)
    world.release(MORE, "v1.0.1")
    publish(record("0", "1.0.1", fixes=[world.upstream.commit(FIX)]))
    assert statuses(repo) == {"PYSEC-1": "affected"}


def test_a_link_to_a_commit_that_upstream_lacks(world, publish):
    repo = edited(world, FIX, config=PACKAGE)
    publish(record("0", "1.0.1", fixes=[world.release(FIX, "v1.0.1"), "a" * 40]))
    assert statuses(repo) == {"PYSEC-1": "under_investigation"}


@pytest.fixture
def two_lines(world, publish):
    """Fixed in v1.0.1, back in v2.0.0, and fixed in another way in v2.0.1."""
    world.upstream.git("switch", "-qc", "release")
    old = world.release(FIX | {"CHANGES.md": "1.0.1", "tests/test_it.py": "x"}, "v1.0.1", "Check")
    world.upstream.git("switch", "-q", "main")
    world.release({"x": "2"})
    new = world.release({APP: numbered("app", l3="another(way)")}, "v2.0.1")
    publish(record("0", "1.0.1", "2.0.0", "2.0.1", fixes=[new, old], aliases=["CVE-2030-1"]))
    return world


def test_the_right_lines_fix_is_backported_and_leaves_by_itself(two_lines):
    repo = two_lines.fork(config=PACKAGE)
    assert repo.refuses("patches", "add", "CVE-2030-2", code=2).rules() == ["unknown-advisory"]
    repo.fork("patches", "add", "cve-2030-1")
    repo.commit()
    assert repo.ask("patches").json["patches"][0]["paths"] == [APP, "tests/test_it.py"]
    assert statuses(repo, code=0) == {"PYSEC-1": "fixed"}
    assert statuses(repo, "--rev", "HEAD^", code=1) == {"PYSEC-1": "affected"}
    assert repo.refuses("patches", "add", "PYSEC-1").rules() == ["patch-empty"]
    assert list(outcomes(repo.ask("sync", "v1.0.1")).values()) == ["dropped"]


def test_a_sync_that_opens_one_again_stops(two_lines):
    start = (repo := two_lines.fork(config=PACKAGE)).head
    assert "v1.0.1 closes 1 of the 1" in repo.fork("status").out
    assert repo.ask("sync", "v1.0.1").json["advisories"] == {"closed": ["PYSEC-1"], "open": []}
    assert repo.ask("review", start).json["advisories"]["closed"] == ["PYSEC-1"]
    [finding] = repo.refuses("sync", "v2.0.0").json["findings"]
    assert (finding["rule"], "`fork sync v2.0.1`" in finding["hint"]) == ("advisory-reopened", True)
    start = repo.head
    repo.fork("sync", "v2.0.0", "--waive", "advisory-reopened:CVE-2030-1")
    assert "v2.0.0 opens PYSEC-1 again" in repo.fork("review", start).out


def test_a_new_one_only_warns(world, publish):
    repo = world.fork(config=PACKAGE)
    world.release({"x": "2"})
    publish(record("2.0.0"))
    assert repo.ask("sync", "v2.0.0").rules("warning") == ["advisory-opened"]


@pytest.mark.parametrize("made", [False, True])
def test_a_database_that_cannot_be_read(world, tmp_path, made):
    repo = world.fork(config=PACKAGE)
    world.release({"x": "2"})
    if made:
        (tmp_path / "osv").mkdir()
    assert repo.refuses("advisories", code=3).rules() == ["database-unreachable"]
    assert repo.fork("advisories", "--format", "openvex", code=3).out == ""
    assert repo.ask("check").json["findings"] == []
    for words in (["status"], ["report"], ["sync", "v2.0.0"]):
        assert "were not asked" in repo.fork(*words).out


@pytest.mark.parametrize(
    "content",
    [
        "{widget",
        '{"id": "X", "affected": [{"package": "widget"}]}',
        *map(json.dumps, [record(), [record("0")], {"vulns": [record("0")]}]),
    ],
)
def test_nor_is_a_damaged_record_none(world, publish, tmp_path, content):
    (tmp_path / "osv/x.json").write_text(content)
    assert world.fork(config=PACKAGE).refuses("advisories", code=3).rules() == ["bad-advisory"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_in_a_zip(world, tmp_path, encoding):
    repo = world.fork(config=PACKAGE + "advisories: {database: ../all.zip}\n")
    text = yaml.safe_dump(record("0", "1.10")).replace("'1.10'", "1.10").replace("\n", "\r\n")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("vulns/a.yaml", text.encode(encoding))
    assert repo.ask("advisories", code=1).json["advisories"][0]["fixed_in"] == "1.10"


def test_the_api_has_pages(world, serve):
    pages = {
        None: {"vulns": [record("0")], "next_page_token": "empty"},
        "empty": {"next_page_token": "last"},
        "last": {"vulns": [record("0", id="PYSEC-2")]},
    }

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            assert (self.path, query["package"]) == ("/v1/query", {"purl": "pkg:pypi/widget"})
            page = pages.get(query.get("page_token"))
            self.send_response(200 if page else 500)
            self.end_headers()
            self.wfile.write(json.dumps(page).encode())

    repo, flags = world.fork(config=PACKAGE), ("--database", f"http://{serve(Handler)}")
    assert list(statuses(repo, *flags)) == ["PYSEC-1", "PYSEC-2"]
    repo.fork("advisories", "--offline", *flags, code=3)
    del pages["last"]
    repo.fork("advisories", *flags, code=3)


@pytest.mark.parametrize(
    ("folders", "status"),
    [(["cri"], "not_affected"), (["cri", "oci"], "affected"), (["moved"], "affected")],
)
def test_packages_that_the_fork_does_not_ship(world, publish, folders, status):
    module = "example.org/widget/v2"
    world.release({"go.mod": f"module {module}\n", "cri/a.go": "a", "oci/b.go": "b"})
    config = "  package: pkg:golang/example.org/widget\n"
    repo = world.fork({"cri/a.go": None}, "del cri/ permanent unused\n", config, tag="v2.0.0")
    imports = {"imports": [{"path": f"{module}/{folder}"} for folder in folders]}
    publish(
        record("0", kind="SEMVER", package={"name": module, "ecosystem": "Go"}, specific=imports)
    )
    assert statuses(repo) == {"PYSEC-1": status}


def test_the_config_says_so_with_a_reason(world, publish):
    publish(record("0", aliases=["CVE-1"]))
    repo = world.fork(config=PACKAGE + "advisories:\n  not_affected: {CVE-1: we run no cache}\n")
    assert repo.ask("advisories").json["advisories"][0]["evidence"] == "we run no cache"
    repo.commit({CONFIG: repo.read(CONFIG).replace("we run no cache", "''")})
    assert repo.refuses("advisories", code=2).rules() == ["bad-config"]


@pytest.mark.parametrize("kind", ["ECOSYSTEM", "GIT"])
@pytest.mark.parametrize("is_past_the_fix", [False, True])
def test_a_commit_is_placed_by_history(world, publish, kind, is_past_the_fix):
    before, fix, after = (world.upstream.commit(x) for x in ({"a": "a"}, FIX, {"b": "b"}))
    world.release({"c": "c"}, "v1.0.1")
    repo = world.fork(config=PACKAGE)
    repo.fork("sync", after if is_past_the_fix else before)
    assert "tag:" not in repo.read(LOCK).replace("last_tag:", "")
    publish(record("0", "1.0.1" if kind == "ECOSYSTEM" else fix, kind=kind, fixes=[fix]))
    publish(record("0", "1.0.1", id="NO-LINK"), record("0", "1.0.0", id="OVER"))
    expected = {"NO-LINK": "under_investigation"} | (
        {} if is_past_the_fix else {"PYSEC-1": "affected"}
    )
    assert statuses(repo) == expected


def test_a_registry_implies_the_package_and_all_upstreams_count(
    world, publish, tmp_path, monkeypatch
):
    (shelf := Shelf(tmp_path)).publish("1.0.0")
    monkeypatch.setenv("PIP_INDEX_URL", shelf.folder.as_uri())
    repo = shelf.adopted("--base", "1.0.0", source="pypi-sdist:widget")
    repo.fork("-u", "lib", "init", "--upstream", world.upstream.path, "--take", "src/:lib/")
    repo.commit()
    publish(record("0"))
    assert repo.ask("advisories", code=2).rules() == ["bad-config"]
    config = "fork/upstreams/lib/config.yaml"
    repo.commit({config: repo.read(config) + PACKAGE})
    assert [x["upstream"] for x in repo.ask("advisories", code=1).json["advisories"]] == [
        ".",
        "lib",
    ]


def test_a_records_text_stays_text(world, publish):
    publish(record("0", summary=f"{HOSTILE} \x1b[2J"))
    repo = world.fork(config=PACKAGE)
    assert "\x1b" not in repo.fork("advisories", code=1).out
    page = Page(repo.fork("report", "--format", "html").out)
    assert ("img" in page.tags, "<img src=x>" in page.prose) == (False, True)


def test_openvex_has_the_worse_of_two_copies(world, publish):
    publish(record("0"))
    repo = world.fork(config=PACKAGE + "advisories: {not_affected: {PYSEC-1: unused}}\n")
    repo.fork("-u", "lib", "init", "--upstream", world.upstream.path, "--take", "src/:lib/")
    config = "fork/upstreams/lib/config.yaml"
    repo.commit({config: repo.read(config) + PACKAGE})
    document = repo.fork("advisories", "--format", "openvex", code=1).json
    assert [each["status"] for each in document["statements"]] == ["affected"]


def test_openvex(world, publish):
    config = PACKAGE + "advisories: {not_affected: {UNUSED: we run no cache}}\n"
    repo = edited(world, FIX, config=config)
    publish(record("0", "1.0.1", fixes=[world.release(FIX, "v1.0.1")]))
    publish(record("0", id="OPEN"), record("0", id="UNUSED"))
    document = repo.fork("advisories", "--format", "openvex", code=1).json
    assert document.keys() >= {"@context", "@id", "author", "timestamp", "version"}
    affected, fixed, unused = document["statements"]
    assert (fixed["status"], fixed["products"][0]["@id"]) == ("fixed", "pkg:pypi/widget@1.0.0")
    assert (bool(affected["action_statement"]), unused["impact_statement"]) == (
        True,
        "we run no cache",
    )


@pytest.mark.parametrize(
    ("files", "licence"),
    [
        (
            {"pyproject.toml": '[project]\nname = "Widget"\nlicense = "mit"\n'},
            {"expression": "MIT"},
        ),
        ({"LICENSE": "Free"}, {"license": {"name": "LICENSE", "text": {"content": "Free"}}}),
    ],
)
def test_cyclonedx(world, files, licence):
    world.upstream.commit(files)
    world.upstream.git("tag", "-f", "v1.0.0")
    text = (
        patched(world, config=PACKAGE + "patches: applied\n")
        .fork("report", "--format", "cyclonedx")
        .out
    )
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    [component] = json.loads(text)["components"]
    assert (component["purl"], component["licenses"]) == ("pkg:pypi/widget@1.0.0", [licence])
    [patch] = component["pedigree"]["patches"]
    assert (patch["type"], "+ours" in patch["diff"]["text"]["content"]) == ("backport", True)


@pytest.mark.parametrize(
    ("files", "package"),
    [
        (
            {"go.mod": "module example.org/w/v2\n", "package.json": '{"name": "x"}'},
            "golang/example.org/w/v2",
        ),
        ({"package.json": '\ufeff{"name": "@us/w"}'}, "npm/%40us/w"),
        ({"pyproject.toml": "[tool.x]\n", "setup.cfg": "[metadata]\nname = My_W\n"}, "pypi/my-w"),
        ({"Cargo.toml": '[package]\nname = "w"\n'}, "cargo/w"),
    ],
)
def test_init_suggests_the_package(world, files, package):
    world.release(files)
    (repo := Repo.create(world.folder / "app")).commit()
    result = repo.ask("init", "--upstream", world.upstream.path, "--take", "src/:lib/")
    [note] = result.json["findings"]
    assert (note["rule"], f"`package: pkg:{package}`" in note["hint"]) == ("suggest-package", True)
