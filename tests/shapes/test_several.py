import pytest
from harness import LEDGER, Repo, World, numbered, waiting_in

A, B = "fork/upstreams/a", "fork/upstreams/b"


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other").mkdir()
    return World(tmp_path / "other", {"b.py": numbered("b")})


def vendor(repo, name, world, place):
    result = repo.ask("-u", name, "init", "--upstream", world.upstream.path, "--take", place)
    repo.commit()
    return result


@pytest.fixture
def repo(world, other):
    """Both upstreams have a v1.0.0 and a v2.0.0."""
    both = Repo.create(world.folder / "downstream")
    both.commit({"README.md": "ours\n"})
    vendor(both, "a", world, "src/:vendor/a/")
    vendor(both, "b", other, "./:vendor/b/")
    world.release({"src/app.py": numbered("app", l2="new")})
    other.release({"b.py": numbered("b", l2="new")})
    return both


def by_name(result, key):
    return {each["name"]: each[key] for each in result.json["upstreams"]}


def test_one_check_proves_them_all(repo):
    assert by_name(repo.ask("check", "--strict"), "aligned") == {"a": True, "b": True}
    repo.write({"vendor/b/b.py": "ours\n"})
    repo.git("add", "--all")
    result = repo.ask("check", "--staged", code=1)
    [finding] = result.json["findings"]
    assert (result.json["aligned"], finding["upstream"]) == (False, "b")
    assert "fork -u b ledger declare" in finding["hint"]
    repo.fork("-u", "a", "check", "--staged")
    repo.commit({f"{A}/config.yaml": "nonsense"})
    assert repo.ask("check", code=2).rules() == ["bad-config", "modified-upstream"]


def test_other_commands_need_a_name(repo):
    assert repo.refuses("sync", "v2.0.0", code=2).rules() == ["bad-usage"]
    for name in ("c", "../a", "a.lock"):
        assert repo.refuses("-u", name, "sync", "v2.0.0", code=2).rules() == ["unknown-upstream"]


def test_each_has_its_own_tags(repo):
    repo.fork("-u", "a", "sync", "v2.0.0")
    assert repo.git("log", "-1", "--format=%(trailers:key=Upstream-Name,valueonly)").strip() == "a"
    lines = [
        line.split(None, 2)[1:]
        for line in repo.fork("status").out.splitlines()
        if line.startswith("  - ")
    ]
    assert [(name, text.partition("; ")[2]) for name, text in lines] == [
        ("a", "current; nothing due"),
        ("b", "1 release behind v2.0.0; nothing due"),
    ]
    repo.fork("-u", "b", "sync", "v2.0.0")
    assert by_name(repo.ask("check", "--offline", "--strict"), "relied_on") == dict.fromkeys(
        "ab", "fetched-ref"
    )
    assert repo.refuses("-u", "a", "undo").rules() == ["nothing-to-undo"]
    assert repo.ask("undo").json["next"] == ["fork -u b sync v2.0.0 makes it again"]
    page = repo.fork("report", "--format", "html").out
    assert all(f"changes in {name}" in page for name in "ab")


def test_a_waiting_sync_knows_its_upstream(repo):
    repo.write({"vendor/b/b.py": numbered("b", l2="ours")})
    repo.fork("-u", "b", "ledger", "declare", "--reason", "why")
    repo.commit()
    assert repo.refuses("-u", "b", "sync", "v2.0.0").rules() == ["edit-conflict", "sync-waiting"]
    waiting_in(repo).commit({"vendor/b/b.py": "both\n"})
    repo.fork("-u", "a", "sync", "--abort", code=2)
    repo.fork("sync", "--continue")
    assert repo.read("vendor/b/b.py") == "both\n"


def test_a_sync_may_not_change_another_upstreams_files(repo):
    repo.write({"vendor/b/b.py": numbered("b", l2="ours")})
    repo.fork("-u", "b", "ledger", "declare", "--reason", "why")
    repo.commit()
    assert repo.refuses("-u", "b", "sync", "v2.0.0").rules() == ["edit-conflict", "sync-waiting"]
    waiting_in(repo).commit({"vendor/b/b.py": "both\n", "vendor/a/app.py": "changed\n"})
    assert repo.refuses("sync", "--continue").found() == [("places-overlap", "vendor/a/app.py")]


def test_a_gate_record_is_one_upstreams(repo):
    for folder in (A, B):
        repo.append(f"{folder}/config.yaml", "probes: {boots: {run: 'true'}}\n")
    repo.fork("-u", "a", "gate", "run")
    repo.fork("-u", "a", "gate", "verify")
    assert repo.ask("-u", "b", "gate", "verify", code=1).rules() == ["gate-unrecorded"]


def test_places_may_not_overlap(repo):
    path = f"{B}/config.yaml"
    repo.commit({path: repo.read(path).replace("vendor/b/", "vendor/a/b/")})
    assert ("places-overlap", "vendor/a/b") in repo.ask("-u", "a", "check", code=1).found()


def test_a_root_upstream_hands_a_folder_over(world, other):
    repo = world.fork()
    assert vendor(repo, "b", other, "./:vendor/b/").rules("warning") == ["places-overlap"]
    repo.append(LEDGER, "add vendor/b/** permanent from b\n")
    result = repo.ask("check", "--strict", "--upstream", world.upstream.path)
    assert (list(by_name(result, "ok")), result.json["base"]["tag"]) == ([".", "b"], "v1.0.0")
    world.release({"x": "x"})
    other.release({"y": "y"})
    repo.fork("-u", ".", "sync", "latest")
    repo.fork("-u", "b", "sync", "latest")
    assert repo.has("x")
    assert repo.has("vendor/b/y")
    repo.fork("check", "--strict")


def test_a_review_says_first_that_an_upstream_is_gone(repo):
    start = repo.head
    repo.git("rm", "-qr", B)
    repo.commit({"vendor/b/b.py": "unproved\n"})
    for output in ("text", "markdown"):
        text = repo.fork("review", start, "--format", output).out
        assert text.index("Look first") < text.index("proved any more") < text.index("Upstreams")


def test_a_pull_request_cannot_choose_either_url(repo, other):
    start, stranger = repo.head, other.upstream.clone("stranger")
    forged = stranger.commit({"b.py": "forged\n"})
    stranger.git("tag", "-f", "v1.0.0")
    config = repo.read(f"{B}/config.yaml").replace(str(other.upstream.path), str(stranger.path))
    lock = f"tag: v1.0.0\ncommit: {forged}\n"
    repo.commit(
        {f"{B}/config.yaml": config, f"{B}/upstream.lock": lock, "vendor/b/b.py": "forged\n"}
    )
    assert "lock-mismatch" in repo.ask("check", "--upstream-from", start, code=1).rules()
    assert "names one URL" in repo.refuses("check", "--upstream", other.upstream.path, code=2).out
    repo.git("mv", B, f"{B}2")
    repo.commit()
    result = repo.ask("check", "--upstream-from", start, "--upstream", "", "--strict", code=1)
    assert result.rules("warning") == ["lock-unverified"]


def test_anothers_lock_is_no_mention_of_the_old_release(repo):
    repo.commit({"VERSION": "a 1.0.0\n", "NOTES": "since 1.0.0\n"})
    site = "versions: {release: {sites: [{file: VERSION, match: 'a {version}'}]}}\n"
    repo.append(f"{A}/config.yaml", site)
    assert B not in repo.fork("-u", "a", "versions").text
    found = repo.ask("-u", "a", "sync", "v2.0.0").found("warning")
    assert found == [("old-release-mention", "NOTES")]


def with_patches(repo, world, other):
    for each in (world, other):
        each.upstream.git("reset", "-q", "--hard", "v1.0.0")
    patches = {A: world.diff({"src/lib.py": "ours\n"}), B: other.diff({"b.py": "ours\n"})}
    repo.commit({f"{x}/patches/one.patch": b"Until: pr:1\n" + y for x, y in patches.items()})


@pytest.mark.parametrize("flags", [(), ("--with-fork-files",), ("-u", "a", "--with-fork-files")])
def test_an_export_has_every_upstreams_patches(repo, world, other, flags):
    with_patches(repo, world, other)
    chosen, rest = (flags[:2], flags[2:]) if "-u" in flags else ((), flags)
    repo.fork(*chosen, "export", out := world.folder / "out", "--ref", "built", *rest)
    for path in ("vendor/a/lib.py", "vendor/b/b.py"):
        assert (out / path).read_text() == repo.git("show", f"built:{path}") + "\n" == "ours\n"
    assert (out / "README.md").exists() == bool(flags)
    assert repo.git("log", "--format=%B", "built").count("Fork-Patch:") == (1 if chosen else 2)


def test_the_gate_and_regenerate_see_every_upstreams_patches(repo, world, other):
    with_patches(repo, world, other)
    sees_both = "grep -q ours vendor/a/lib.py && grep -q ours vendor/b/b.py"
    rule = f"regenerate: [{{paths: [seen], run: '{sees_both} && echo yes > seen'}}]\n"
    repo.append(f"{A}/config.yaml", f"probes: {{builds: {{run: '{sees_both}'}}}}\n{rule}")
    for command in (["run"], ["verify"], ["compare", "HEAD"]):
        repo.fork("gate", *command)
    repo.append(f"{B}/config.yaml", "probes: {boots: {run: 'false'}}\n")
    for command in ("run", "verify"):
        result = repo.ask("gate", command, code=1)
        assert (result.json["passed"], by_name(result, "passed")) == (
            False,
            {"a": True, "b": False},
        )
        assert [x["upstream"] for x in result.json["probes"]] == ["a", "b"]
    repo.fork("gate", "run", "builds")
    assert repo.ask("gate", "run", "typo", code=2).rules() == ["unknown-probe"]
    repo.fork("-u", "a", "sync", "v2.0.0")
    assert (repo.read("seen"), repo.read("vendor/b/b.py")) == ("yes\n", numbered("b"))


def test_a_submodule_is_exported_in_its_place(world, other):
    repo = world.fork(ledger="add lib permanent b\n")
    commit = other.upstream.head
    config = f"upstream: {{url: {other.upstream.path}, submodule: lib}}\nlayout: external\n"
    patch = b"Until: pr:1\n" + other.diff({"b.py": "ours\n"})
    own = {"config.yaml": config, "alignment.ledger": "", "patches/one.patch": patch}
    own["upstream.lock"] = f"tag: v1.0.0\ncommit: {commit}\n"
    repo.commit({f"{B}/{name}": content for name, content in own.items()})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib")
    repo.commit_index()
    for number, flags in enumerate([(), ("--with-fork-files",)]):
        repo.fork("export", "--ref", f"built{number}", *flags)
        assert repo.git("show", f"built{number}:lib/b.py") == "ours"
        assert "src/app.py" in repo.tree(f"built{number}")


def test_passes_on_two_artifacts_do_not_add_up(repo):
    for folder in (A, B):
        repo.append(f"{folder}/config.yaml", "probes: {boots: {run: 'true'}}\n")
    repo.fork("-u", "a", "gate", "run", "--artifact", "one")
    repo.fork("-u", "b", "gate", "run", "--artifact", "two")
    assert repo.ask("gate", "verify", code=1).rules() == ["gate-unrecorded"]
    repo.fork("-u", "a", "gate", "run", "--artifact", "two")
    repo.fork("gate", "verify")


def test_one_upstream_that_gates_is_enough(repo):
    repo.append(f"{A}/config.yaml", "probes: {boots: {run: 'true'}}\n")
    repo.append(f"{B}/config.yaml", "probes: {bench: {run: 'true', gating: false}}\n")
    repo.fork("gate", "run")
    repo.fork("gate", "verify")
    assert repo.ask("-u", "b", "gate", "verify", code=1).rules() == ["gate-empty"]


def test_a_comparison_reaches_back_before_an_upstream_came(repo):
    repo.append(f"{B}/config.yaml", "probes: {lists: {run: 'ls vendor > $FORK_OUTPUT/names'}}\n")
    assert "differs for 1 of 1" in repo.fork("gate", "compare", "HEAD~2", code=None).text
