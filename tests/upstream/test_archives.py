"""An upstream whose releases are archives: at a URL, or in a registry."""

import base64

import pytest
from archives import CORE, Shelf
from harness import CONFIG, LOCK, Repo, numbered, outcomes, series, waiting_in

WHEEL = {"name": "widget-{}-py3-none-any.whl", "form": "zip", "top": ""}


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.publish("1.0.0")
    shelf.publish("2.0.0", {"core.c": numbered("core", l25="new"), "stamp.h": "2.0.0\n"})
    return shelf


def editing(shelf, **lines):
    files = {"third/core.c": numbered("core", **lines), "third/stamp.h": "1.0.0\n"}
    return shelf.adopted("--base", "1.0.0", "--edits", "ledger", files=files)


def test_a_sync_carries_edits_and_a_fresh_clone_proves_it(shelf):
    start = (repo := editing(shelf, l3="ours")).head
    assert repo.ask("sync", "v2.0.0").json["carry"]["kept"] == 1
    assert repo.read("third/core.c") == numbered("core", l3="ours", l25="new")
    assert (repo.read("third/stamp.h"), repo.git("log", "-1", "--format=%P")) == ("2.0.0\n", start)
    clone = repo.clone("ci")
    assert clone.refuses("check", "--offline", code=3).rules() == ["tag-not-fetched"]
    assert clone.ask("review", start).json["carry"]["kept"] == 1
    assert clone.ask("check", "--offline").json["relied_on"] == "fetched-ref"
    assert repo.refuses("sync", "1.0.0").rules() == ["sync-downgrade"]
    repo.fork("sync", "1.0.0", "--allow-downgrade")
    assert repo.read("third/core.c") == numbered("core", l3="ours")


def test_a_conflict_waits_as_ever(shelf):
    repo = editing(shelf, l25="ours")
    [conflict] = repo.ask("sync", "2.0.0", code=1).json["conflicts"]
    assert (conflict["path"], conflict["upstream_commits"]) == ("third/core.c", [])
    waiting_in(repo).write({"third/core.c": numbered("core", l25="both")})
    waiting_in(repo).git("add", "--all")
    repo.fork("sync", "--continue")
    assert repo.read("third/core.c") == numbered("core", l25="both")


def test_one_that_is_the_whole_tree_is_not_merged_in(shelf):
    repo = shelf.adopted("--base", "1.0.0", files={"core.c": CORE, "stamp.h": "1.0.0\n"}, place="")
    assert repo.refuses("sync", "2.0.0", "--rebase", code=2).rules() == ["bad-usage"]
    repo.fork("sync", "2.0.0")
    assert repo.git("rev-list", "--count", "HEAD") == "3"


@pytest.mark.parametrize("planted", ["", "planted\n"])
def test_an_archive_that_changed_is_a_moved_tag(shelf, planted):
    repo = shelf.adopted("--base", "1.0.0")
    digest = shelf.publish("1.0.0", {"core.c": CORE + planted, "stamp.h": "1.0.0\n"}, form="tar.xz")
    repo.fork("check")
    for result in (repo.clone("ci").ask("check", code=1), repo.ask("check", "--fetch", code=1)):
        assert result.rules()[0] == "lock-mismatch"
    assert repo.refuses("sync", "1.0.0").rules() == ["tag-moved"]
    repo.fork("sync", "1.0.0", "--accept-moved-tag")
    assert (repo.read("third/core.c"), digest in repo.read(LOCK)) == (CORE + planted, True)
    assert repo.ask("check").json["findings"] == []


def test_a_request_cannot_name_its_own_source(shelf):
    start = (repo := shelf.adopted("--base", "1.0.0")).head
    shelf.publish("1.0.0", {"core.c": "planted\n"}, name="evil-{}.tar.gz")
    repo.commit({CONFIG: repo.read(CONFIG).replace("widget-", "evil-")})
    repo.git("rm", "-rq", "third", LOCK)
    repo.commit()
    repo.fork("init", "--base", "1.0.0")
    repo.commit()
    repo.fork("check")
    for flags in (["--upstream-from", start], ["--upstream", shelf.template]):
        assert "lock-mismatch" in repo.ask("check", *flags, code=1).rules()
    assert "upstream.archive" in repo.fork("review", start).out


def test_nor_bring_an_archive_where_git_is_trusted(world, shelf):
    repo = world.downstream({}, "--take", "./:third/", "--base", "v1.0.0")
    start = repo.head
    repo.git("rm", "-rq", "third", "fork")
    repo.commit()
    repo.fork("init", "--archive", shelf.template, "--take", "./:third/", "--base", "1.0.0")
    repo.commit()
    for flags in (["--upstream-from", start], ["--upstream", world.upstream.path]):
        assert repo.ask("check", *flags, code=1).rules() == ["lock-mismatch"]


def test_with_no_list_the_latest_cannot_be_told(shelf):
    repo = shelf.adopted("--base", "1.0.0")
    assert repo.refuses("sync", "latest", code=3).rules() == ["tags-unordered"]
    assert repo.ask("status").json["newer"] is None
    assert repo.refuses("sync", "3.0.0", code=2).rules() == ["unknown-tag"]


@pytest.mark.parametrize(
    ("until", "verdict"),
    [("pr:7", "unknown"), ("commit:abcdef1", "unknown"), ("release:v2.0.0", "met")],
)
def test_criteria_without_history(shelf, until, verdict):
    patch = f"Until: {until}\n\n--- /dev/null\n+++ b/third/new\n@@ -0,0 +1 @@\n+x\n"
    repo = shelf.adopted("--base", "1.0.0")
    repo.commit(series(one=patch))
    assert repo.ask("patches", "--at", "2.0.0").json["patches"][0]["verdict"] == verdict
    assert repo.refuses("patches", "add", "pr:7", code=3).rules() == ["upstream-unreachable"]


def test_with_a_url_too(world, tmp_path):
    """The archive is of a subfolder, and has a file that git lacks, and one that differs."""
    shelf, app = Shelf(tmp_path), numbered("app", l3="a better fix")
    made = {"lib.py": numbered("lib"), "configure": "made"}
    shelf.publish("v1.0.0", {"app.py": numbered("app")} | made)
    shelf.publish("v2.0.0", {"app.py": app} | made | {"lib.py": "planted\n"})
    source = shelf.template.replace("{version}", "{tag}")
    world.release({"src/app.py": app}, message="Mend it (#7)")
    files = {"third/app.py": numbered("app"), "third/lib.py": made["lib.py"]}
    repo = shelf.adopted("--upstream", world.upstream.path, files=files, source=source)
    assert repo.ask("status").json["newer"] == ["2.0.0"]
    repo.write({"third/app.py": numbered("app", l3="fix")})
    repo.fork("patches", "capture", "fix", "--until", "pr:7")
    repo.commit()
    result = repo.ask("sync", "latest")
    assert outcomes(result) == {"fix.patch": "dropped"}
    assert (result.json["unlike_the_tag"], result.json["upstream_commits"]) == (["lib.py"], 1)


def test_a_commit_is_backported_to_the_archives_paths(world, tmp_path):
    (shelf := Shelf(tmp_path)).publish("1.0.0", {"app.py": numbered("app"), "made": "x"})
    repo = shelf.adopted("--upstream", world.upstream.path, "--base", "1.0.0")
    fix = world.upstream.commit({"src/app.py": numbered("app", l3="fix")})
    repo.fork("patches", "add", fix)
    repo.commit()
    assert repo.ask("patches").json["patches"][0]["paths"] == ["third/app.py"]
    repo.fork("contains", "HEAD", fix)


@pytest.fixture
def registry(shelf, serve, monkeypatch):
    address = shelf.serve(serve)
    monkeypatch.setenv("PIP_INDEX_URL", f"{address}/simple")
    monkeypatch.setenv("npm_config_registry", f"{address}/npm/")
    return address


@pytest.mark.parametrize("source", ["pypi-sdist:Widget", "npm:widget", "npm:@us/widget"])
def test_a_registry_lists_the_releases(shelf, registry, source):
    shelf.publish("3.0.0rc1" if "pypi" in source else "3.0.0-rc.1")
    repo = shelf.adopted("--base", "1.0.0", source=source)
    assert repo.ask("sync", "latest").json["new"]["tag"] == "2.0.0"
    clone = repo.clone("ci")
    for _ in range(2):
        clone.fork("check", "--upstream-from", "HEAD")
    assert shelf.downloads.count("/widget-2.0.0.tar.gz") == 2
    shelf.hashes["widget-2.0.0.tar.gz"] = "0" * 64
    assert repo.clone("other").ask("check", code=1).rules() == ["bad-archive"]


def test_the_pure_wheel_and_never_a_yanked_one(shelf, registry):
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        files = {"widget/v.py": version, f"widget-{version}.dist-info/licenses/LICENSE": "MIT"}
        shelf.publish(version, files, **WHEEL)
    shelf.publish("1.3.0", name="widget-{}-cp311-cp311-linux_x86_64.whl", form="zip")
    shelf.yanked.add("widget-1.2.0-py3-none-any.whl")
    licence = ("--take", "*.dist-info/licenses/LICENSE:third/")
    repo = shelf.adopted("--base", "1.0.0", *licence, source="pypi:widget", place="widget/:third/")
    assert repo.ask("sync", "latest").json["changed_licences"] == []
    assert (repo.read("third/v.py"), repo.read("third/LICENSE")) == ("1.1.0", "MIT")
    assert repo.ask("sync", "1.2.0").rules("warning")[0] == "release-yanked"
    repo.clone("ci").fork("check", "--strict")


@pytest.mark.parametrize("base", [0, 1, 23, 63])
def test_init_finds_the_base_with_few_downloads(tmp_path, serve, monkeypatch, base):
    def core(minor):
        return numbered("core", 70, **{f"l{n + 1}": f"since {n}" for n in range(minor)})

    shelf = Shelf(tmp_path)
    for minor in range(64):
        shelf.publish(f"1.{minor}.0", {"core.c": core(minor), "same": "x"})
    monkeypatch.setenv("PIP_INDEX_URL", f"{shelf.serve(serve)}/simple")
    files = {"third/core.c": core(base) + "ours\n", "third/same": "x"}
    repo = shelf.adopted(files=files, source="pypi-sdist:widget")
    assert (repo.read(LOCK).split()[1], len(shelf.downloads) < 16) == (f"1.{base}.0", True)


def test_the_index_comes_from_the_config_or_the_users_settings(shelf, serve, tmp_path):
    address, home = shelf.serve(serve), Repo(tmp_path / "home")
    home.write({".config/pip/pip.conf": f"[global]\nindex-url = {address}/simple\n"})
    home.write({".npmrc": f"; ours\r\nregistry = {address}/npm\r\n"})
    repo = shelf.adopted("--base", "1.0.0", source="pypi-sdist:widget")
    repo.commit({CONFIG: repo.read(CONFIG).replace("pypi-sdist:", "npm:")})
    assert repo.ask("check").json["relied_on"] == "upstream"
    repo.append(CONFIG, f"  index: {address}/nowhere\n")
    assert repo.ask("check", code=3).rules() == ["upstream-unreachable"]


def test_credentials_are_sent_and_not_written(shelf, serve):
    address = shelf.serve(serve, {"Content-Encoding": "gzip"})
    source = address.replace("//", "//ann:secret@") + "/widget-{version}.tar.gz"
    digest = shelf.publish("1.0.0")
    repo = shelf.adopted("--base", "1.0.0", source=source)
    assert shelf.asked[0][1] == "Basic " + base64.b64encode(b"ann:secret").decode()
    assert ("secret" in repo.read(CONFIG), digest in repo.read(LOCK)) == (False, True)


def test_a_site_holds_the_digest(shelf):
    repo = shelf.adopted("--base", "1.0.0")
    old = repo.ask("check").json["base"]["sha256"]
    site = '{file: HASH, match: "{sha256}  widget-{version}.tar.gz"}'
    repo.commit({"HASH": f"sha256  {old}  widget-1.0.0.tar.gz\n"})
    repo.append(CONFIG, f"versions:\n  release: {{sites: [{site}]}}\n")
    new = repo.ask("sync", "2.0.0").json["new"]["sha256"]
    assert repo.read("HASH") == f"sha256  {new}  widget-2.0.0.tar.gz\n"


@pytest.mark.parametrize(
    "lines",
    [
        "archive: https://example.org/widget.tar.gz",
        "archive: pypi:../x",
        "archive: ftp://example.org/{version}.zip",
        "archive: npm:x\n  branch: main",
        "url: ../x\n  index: https://example.org/simple",
        "archive: file:///{version}.zip\n  index: https://example.org/simple",
    ],
)
def test_a_bad_source(repo, lines):
    repo.commit({CONFIG: f"upstream:\n  {lines}\n"})
    [finding] = repo.refuses("check", code=2).json["findings"]
    assert (finding["rule"], finding["line"] in (2, 3)) == ("bad-config", True)


def test_a_fix_in_the_tag_is_not_met_by_an_archive_that_lacks_it(world, tmp_path):
    shelf = Shelf(tmp_path)
    for version in ("1.0.0", "2.0.0"):
        shelf.publish(version, {"app.py": numbered("app"), "lib.py": numbered("lib"), "v": version})
    repo = shelf.adopted("--upstream", world.upstream.path, "--base", "1.0.0")
    fix = world.release({"src/app.py": numbered("app", l3="fix")})
    repo.fork("sync", "2.0.0")
    assert "is not the tag's" in repo.fork("contains", "HEAD", fix, code=3).out
