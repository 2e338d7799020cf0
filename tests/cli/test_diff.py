import pytest
from harness import FORK, Repo, World


@pytest.fixture
def repo(tmp_path):
    world = World(tmp_path, dict.fromkeys(("edited", "gone", "patched", "same"), "theirs\n"))
    ledger = "edit edited permanent x\ndel gone permanent x\nadd ours/** permanent x\n"
    repo = world.fork({"edited": "ours\n", "gone": None, "ours/new": b"caf\xe9\n"}, ledger)
    repo.write({"patched": "fixed\n"})
    repo.fork("patches", "capture", "fix", "patched")
    repo.commit()
    return repo


def listed(repo, *arguments):
    return {x["path"]: x["change"] for x in repo.ask("diff", *arguments).json["files"]}


def test_it_has_the_patches_and_none_of_the_tools_files(repo):
    changed = dict.fromkeys(("edited", "patched"), "changed")
    assert listed(repo) == changed | {"gone": "deleted", "ours/new": "added"}
    assert listed(repo, "ours") == listed(repo, "**/new") == {"ours/new": "added"}


def test_a_mistyped_path_is_not_unchanged(repo):
    assert listed(repo, "same") == {}
    assert repo.refuses("diff", "sane", code=2).rules() == ["bad-usage"]


def test_it_has_undeclared_changes(repo):
    repo.commit({"same": "no more\n"})
    assert (listed(repo, "same"), listed(repo, "--rev", "HEAD~", "same")) == (
        {"same": "changed"},
        {},
    )


def test_piped_it_turns_the_base_into_the_build(repo):
    script = "$0 diff > ../all.diff; git checkout -q refs/fork/tags/v1.0.0; git apply ../all.diff"
    assert repo.spawn("-ec", script, FORK, program="bash").code == 0
    assert (repo.read("edited"), repo.read("patched")) == ("ours\n", "fixed\n")
    assert ((repo.path / "ours/new").read_bytes(), repo.has("gone")) == (b"caf\xe9\n", False)


@pytest.mark.parametrize("layout", ["--overlay", "--external"])
def test_absent_files_of_upstreams_are_no_difference(world, layout):
    repo = Repo.create(world.upstream.path.parent / "app")
    repo.commit({"ours": "x"})
    repo.fork("init", "--upstream", world.upstream.path, layout, "--base", "v1.0.0")
    repo.commit()
    assert listed(repo) == ({"ours": "added"} if layout == "--overlay" else {})
