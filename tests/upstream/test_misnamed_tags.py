"""Where upstream's history and the names of its tags disagree, history decides."""

import pytest
from harness import LOCK, Repo, World, pinned


def upstream_with(tmp_path, history):
    """Each word is a commit, a child of the one before or of the tags after its <.

    = joins tags of one commit, and @ gives its hour, where that is not its place."""
    world = World(tmp_path, {"a": "a"})
    world.upstream.git("tag", "-d", "v1.0.0")
    marks, stream = {}, ""
    for mark, word in enumerate(history.split(), 1):
        word, _, hour = word.partition("@")
        names, *parents = word.split("<")
        time = 1_600_000_000 + 3600 * int(hour or mark)
        stream += f"commit refs/heads/work\nmark :{mark}\ncommitter T <t@t> {time} +0000\ndata 0\n"
        for verb, parent in zip(("from", "merge"), parents, strict=False):
            stream += f"{verb} :{marks[parent]}\n"
        stream += f"M 644 inline a\ndata 4\n{mark:04}\n"
        for name in filter(None, names.strip(".").split("=")):
            marks[name] = mark
            stream += f"reset refs/tags/{name}\nfrom :{mark}\n"
    world.upstream.git("fast-import", "--quiet", stdin=stream.encode())
    world.upstream.git("reset", "-q", "--hard", "work")
    return world


def fork_on(tmp_path, history, base, *clone_flags):
    repo = upstream_with(tmp_path, history).fork(tag=base)
    return repo.clone("again", *clone_flags) if clone_flags else repo


MISTYPED = "v1.4.7 v1.7.8 v1.4.9 v1.5.0 v1.6.4"
ON_A_BRANCH = "v1.4.7 v1.5.0 v1.6.0 v1.7.8<v1.4.7 v1.4.9 v1.6.1<v1.6.0"
CLONES = pytest.mark.parametrize("flags", [[], ["--depth=1"]])


@CLONES
@pytest.mark.parametrize(
    ("history", "base", "wanted"),
    [
        (MISTYPED, "v1.4.7", "v1.6.4"),
        (MISTYPED, "v1.7.8", "v1.6.4"),
        (ON_A_BRANCH, "v1.6.0", "v1.6.1"),
        (ON_A_BRANCH, "v1.7.8", "v1.6.1"),
        ("v1.4.7 v1.5.0 v1.5.1 v1.7.8<v1.4.7", "v1.5.0", "v1.5.1"),
        ("v1.4.7 v1.5.0 v1.5.1 v1.4.8=v1.7.8<v1.4.7", "v1.5.0", "v1.5.1"),
        ("v1.4.7 v1.7.8@90 v1.4.9 v1.5.0", "v1.4.7", "v1.5.0"),
        ("v1.4.7 v1.4.18 v1.4.9", "v1.4.7", "v1.4.9"),
        ("v1.4.7 v11.4.8 v1.5.0", "v1.4.7", "v1.5.0"),
        ("v1.4.7 v1.7.8 v1.7.9 v1.5.0", "v1.7.9", "v1.5.0"),
        ("v1.4.0 v2.0.0 v1.5.0", "v1.4.0", "v1.5.0"),
        ("v1.4.0 v2.0.0" + " ." * 60 + " v1.5.0", "v2.0.0", "v1.5.0"),
        ("v1.3.0+k3s1 v1.3.0+k3s22 v1.3.0+k3s3", "v1.3.0+k3s1", "v1.3.0+k3s3"),
    ],
)
def test_latest_stops_and_names_the_way_on(tmp_path, history, base, wanted, flags):
    repo = fork_on(tmp_path, history, base, *flags)
    status = repo.ask("status")
    assert (status.json["newer"], status.rules("warning")) == (None, ["tags-unordered"])
    refusal = repo.refuses("sync", "latest", code=3)
    assert refusal.rules() == ["tags-unordered"]
    assert f"`fork sync {wanted}`" in refusal.json["findings"][0]["hint"]
    assert repo.ask("sync", wanted).json["new"]["tag"] == wanted


@CLONES
@pytest.mark.parametrize(
    ("history", "base", "newer"),
    [
        (MISTYPED, "v1.5.0", "v1.6.4"),
        (MISTYPED, "v1.6.4", ""),
        (MISTYPED + " v2.0.0", "v1.4.7", "v1.7.8 v1.4.9 v1.5.0 v1.6.4 v2.0.0"),
        (MISTYPED + " v2.0.0", "v1.7.8", "v1.4.9 v1.5.0 v1.6.4 v2.0.0"),
        (ON_A_BRANCH + " v2.0.0", "v1.6.0", "v1.6.1 v2.0.0"),
        ("v1.0.0 v2.0.0 v1.0.1<v1.0.0 v2.0.1<v2.0.0<v1.0.1", "v1.0.0", "v1.0.1 v2.0.0 v2.0.1"),
        ("v1.0.0 v2.0.0 v1.0.1<v1.0.0", "v2.0.0", ""),
        ("v1.0.0 v1.1.0 v1.3.4", "v1.0.0", "v1.1.0 v1.3.4"),
        ("v1.5.0 v1.5.1 v1.5=v1", "v1.5.0", "v1.5.1"),
        ("v2.1.0=v0.1.0 v2.2.0=v0.2.0 v2.3.0 v0.3.0", "v2.2.0", "v2.3.0"),
        ("v2.39.0 v2.39.0.9000 v2.40.0 v2.40.9000", "v2.39.0", "v2.40.0"),
        ("j-21.0.1+9=j-21.0.1-ga j-21.0.3+1", "j-21.0.1-ga", ""),
        ("j-21.0.1+9=j-21.0.1-ga j-21.0.2+1 j-21.0.2-ga j-21.0.3+1", "j-21.0.1-ga", "j-21.0.2-ga"),
        ("j-21-ga j-21.0.1+9=j-21.0.1-ga j-22+1=j-22-ga j-23+1", "j-21.0.1-ga", "j-22-ga"),
        ("j-21.0.1+9 j-21.0.2+1 j-21.0.2+2=j-21.0.2-ga", "j-21.0.2+1", "j-21.0.2+2"),
        ("1.0.0+1 1.0.0+2 1.0.0 1.1.0+1 1.1.0 1.2.0+1", "1.0.0", "1.1.0"),
        ("1.0.0 1.0.0-ga 1.1.0 1.1.0-ga 1.2.0", "1.0.0-ga", "1.1.0-ga"),
        ("1.0.0-stable 1.1.0 1.2.0-stable 1.3.0", "1.0.0-stable", "1.2.0-stable"),
        ("v5.2.8.RELEASE v5.2.9.RELEASE v5.3.0", "v5.2.8.RELEASE", "v5.2.9.RELEASE v5.3.0"),
    ],
)
def test_what_is_newer_where_the_latest_is_in_no_doubt(tmp_path, history, base, newer, flags):
    repo = fork_on(tmp_path, history, base, *flags)
    assert repo.ask("status").json["newer"] == newer.split()
    assert repo.ask("sync", "latest").json["new"]["tag"] == [base, *newer.split()][-1]


def test_a_mistyped_tag_of_an_older_line_is_a_downgrade(tmp_path):
    repo = fork_on(tmp_path, ON_A_BRANCH, "v1.6.0")
    assert repo.refuses("sync", "v1.7.8").rules() == ["sync-downgrade"]


def test_a_commit_after_a_mistyped_tag(tmp_path):
    world = upstream_with(tmp_path, "v1.4.7 v1.7.8 v1.5.0 . v1.6.0")
    commit = world.upstream.git("rev-parse", "v1.6.0~")
    repo = world.downstream({}, "--external", "--base", commit)
    assert "last_tag: v1.5.0" in repo.read(LOCK)
    assert repo.ask("status").json["newer"] == ["v1.6.0"]


@pytest.mark.parametrize(
    ("history", "latest"),
    [
        (MISTYPED, None),
        ("v0.5 v0.6.1 n0.7", None),
        (MISTYPED + " v2.0.0", "v2.0.0"),
        ("v18.09.1 v19.03.2 v2.9.0 v3.0.0", "v3.0.0"),
        ("v0.14.8 v15.0.0 v0.14.9<v0.14.8", "v15.0.0"),
        ("j-21.0.1+8 j-21.0.1+9=j-21.0.1-ga j-21.0.3+1", "j-21.0.1-ga"),
        ("0.1.0 " + " ".join(f"lib-1.{n}.0" for n in range(25)), "lib-1.24.0"),
    ],
)
def test_latest_with_no_base(tmp_path, history, latest):
    world, repo = upstream_with(tmp_path, history), Repo.create(tmp_path / "app")
    repo.commit({"ours": "ours"})
    init = ("init", "--upstream", world.upstream.path, "--external", "--base", "latest")
    if latest:
        assert repo.ask(*init).json["base"]["tag"] == latest
    else:
        assert repo.refuses(*init, code=3).rules() == ["tags-unordered"]


@pytest.mark.parametrize(
    ("release", "verdict"), [("1.4.7", "met"), ("1.4.9", "unmet"), ("1.6", "unmet")]
)
def test_a_mistyped_tag_meets_no_later_release(tmp_path, release, verdict):
    repo = pinned(upstream_with(tmp_path, MISTYPED), f"release:{release}", tag="v1.4.7")
    assert repo.ask("pins", "list", "--at", "v1.7.8").json["pins"][0]["verdict"] == verdict
