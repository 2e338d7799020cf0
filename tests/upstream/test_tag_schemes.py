"""Releases are found and ordered however upstream names them."""

import pytest
from harness import CONFIG, Repo, World, pinned

# Oldest first, each a child of the one before. * is the fork's base, and + a newer release.
SCHEMES = [
    "Lib_1_1_1w lib-3.0.13 lib-3.3.0-alpha1 *lib-3.3.0 +lib-3.3.1 lib-3.4.0-beta1 pre-reformat",
    "Lib_1_1_1 Lib_1_1_1v *Lib_1_1_1w lib-3.0.0-alpha1 +lib-3.0.0",
    "Lib_1_0_2y *Lib_1_0_2z +Lib_1_0_2za",
    "Release_2_0 *REL9_6_24 REL_10_BETA1 REL_10_RC1 +REL_10_0 REL_11_BETA1",
    "tiny-get-8_4_0 *get-8_9_0 +get-8_9_1 +get-8_10_0 rc-8_13_0-1",
    "v2.6.12 *v6.9 v6.10-rc1 +v6.10 v6.11-rc1",
    "release.r60 weekly.2012-03-27 zed1 *zed1.20 zed1.21rc2 +zed1.21.0 zed1.23rc1",
    "v0.6.1 media-0.6.3 N n6.1 *n6.1.1 +n7.0 n7.1-dev +n7.0.2",
    "*RELEASE.2024-08-29T01-40-52Z +RELEASE.2024-08-29T09-00-00Z +RELEASE.2024-10-02T17-50-41Z",
    "3.2 3.2a 3.3 *3.3a +3.4 +3.5 +3.5a",
    "1.0a 1.0b *1.0 1.1a 1.1b +1.1 1.2a",
    "2023d *2024a +2024b +2025a",
    "v5.15.2 *v5.15.13-lts-lgpl +v5.15.14-lts-lgpl",
    "@scope/react@3.6.2 *site@4.15.0 create-site@4.9.0 +site@4.15.1 site@5.0.0-beta.1",
    "v1.0.1 *v1.30.3+k3s1 v1.30.4-rc1+k3s1 +v1.30.4+k3s1 +v1.30.4+k3s2 +v1.30.4+k3s10",
    "v18.09.1 v19.03.2 v2.9.0 *v3.0.0 +v3.0.1",
    "*v0.14.8 +v15.0.0 +v16.0.0",
    "*pcre2-10.9 pcre2-10.10-RC1 +pcre2-10.10",
    "*V_9_7_P1 +V_9_8_P1 +V_9_8_P2 +V_10_0_P1",
    "7.1.0-62 *7.1.1-9 +7.1.1-10 +7.1.2-0",
    "*VER-2-9-1 +VER-2-10-0",
    "fw2-stable202405 fw2-stable202408 *fw2-stable202408.01 +fw2-stable202411",
    "*release-74-1 release-75-rc +release-75-1 +release-78.1",
    "*b999 +b1000",
    "v255 v255.1 v256 *v256.1 v257-rc1 +v257",
    "v3 v3.0.0 *v3.1.0 +v4.0.0 v4",
    "*net-4.1.9.Final net-4.2.0.Alpha1 net-4.2.0.CR1 +net-4.2.0.Final",
    "*jdk-21.0.3+9 +jdk-21.0.4+7 +jdk-21.0.4+10",
    "*ec2/v1.9.0 s3/v1.50.0 +ec2/v1.10.0",
    "v1.0.0 *v1.1.0 +v1.2.0 2024-05-01 +v1.2.1",
    "v1.0.0-trial1 v1.0.0 *v2.0.0-trial1 v2.0.0-trial2 +v2.0.0",
    "v1.0.0 *build-1234 +v2.0.0",
    "v1.0.0 *2024-05-01 +v2.0.0",
    "v21.0 *v3.21.12 +v22.0 +v25.0",
    "*v11.1.0 +v11.1.0+security-01",
    "*v1.0 +1.1 +v1.1.post1 +V1.2",
]


def fork_of(tmp_path, scheme):
    """Returns upstream, a fork that is adopted with no base named, and the newer releases."""
    upstream = Repo.create(tmp_path / "upstream")
    words = scheme.split()
    for word in words:
        upstream.commit({"VERSION": word, "same": "same"}, word, word.lstrip("*+"))
    [base] = [word[1:] for word in words if word[0] == "*"]
    repo = upstream.clone("fork", "--no-tags")
    repo.git("reset", "-q", "--hard", upstream.resolve(f"refs/tags/{base}"))
    repo.commit({"ours": "ours"})
    assert repo.ask("init", "--upstream", upstream.path).json["base"]["tag"] == base
    repo.commit()
    return upstream, repo, [word[1:] for word in words if word[0] == "+"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_newer_releases(tmp_path, scheme):
    _, repo, newer = fork_of(tmp_path, scheme)
    assert repo.ask("status").json["newer"] == newer
    assert repo.ask("sync", "latest").json["new"]["tag"] == newer[-1]
    assert repo.ask("status").json["newer"] == []
    assert repo.ask("sync", "latest").json["changed"] is False


@pytest.mark.parametrize(
    ("scheme", "pattern"),
    [
        ("alder *birch cedar", None),
        ("v0.5 *v0.6.1 n0.7", "n*"),
        ("*v19.03.2 v2.9.0", "v?.*"),
        ("v1.0 *v2.0 v3", None),
        ("v1.0.0 *v1.1.0 v1.1.0-1", None),
        ("v23.8.1-lts *v24.2.2-stable v24.3.1-lts", "v*-lts*"),
        ("v1.0.0 *v1.1.0 v1.1.1-1", None),
        ("v5.15.1 *v5.15.2 v5.15.3-lts", "v*-lts*"),
        ("v5.15.12-lts *v5.15.13-lts v6.0.0", "v*"),
    ],
)
def test_no_newer_release_is_never_a_guess(tmp_path, scheme, pattern):
    _, repo, _ = fork_of(tmp_path, scheme)
    status = repo.ask("status")
    assert (status.json["newer"], status.rules("warning")) == (None, ["tags-unordered"])
    assert "no newer release" not in repo.fork("status").out
    code, rule = (3, "tags-unordered") if "v" in scheme else (2, "unknown-tag")
    assert repo.refuses("sync", "latest", code=code).rules() == [rule]
    last = scheme.split()[-1]
    if pattern:
        assert f'"{pattern}"' in status.json["findings"][0]["hint"]
        repo.commit({CONFIG: repo.read(CONFIG) + f'  tags: "{pattern}"\n'})
        assert repo.ask("status").json["newer"] == [last]
    assert repo.ask("sync", "latest" if pattern else last).json["new"]["tag"] == last


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
def test_an_ancestor_is_never_newer(tmp_path, depth):
    _, repo, _ = fork_of(tmp_path, "v1.0 v3.0 v3.1 v3.2 v3.3 *v2.0")
    clone = repo.clone("again", *depth)
    assert clone.ask("status").json["newer"] == []
    assert clone.ask("sync", "latest").json["changed"] is False
    assert clone.refuses("sync", "v3.0").rules() == ["sync-downgrade"]
    clone.fork("sync", "v3.0", "--allow-downgrade")


def test_an_old_numbering_on_its_own_branch_is_not_newer(tmp_path, monkeypatch):
    world = World(tmp_path, {"a": "a"})
    upstream = world.upstream
    upstream.git("tag", "-d", "v1.0.0")
    for year, tag in ((2019, "v19.03.2"), (2021, "v3.0.0")):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")
        upstream.git("switch", "-qc", f"line{year}", "main")
        world.release({"a": tag}, tag)
    repo = world.fork(tag="v3.0.0")
    assert repo.ask("status").json["newer"] == []
    assert repo.refuses("sync", "v19.03.2").rules() == ["sync-downgrade"]


def test_a_late_fix_does_not_hide_the_next_numbering(world, monkeypatch):
    world.release({"a": "a"}, "v15.0.0")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    world.upstream.git("switch", "-qc", "old", "v1.0.0")
    world.release({"b": "b"}, "v1.0.1")
    repo = world.fork(tag="v1.0.1")
    for name in ("latest", "v15.0.0"):
        assert repo.ask("sync", name, "--dry-run").json["new"]["tag"] == "v15.0.0"


def test_status_names_the_forks_own_line(tmp_path):
    _, repo, _ = fork_of(tmp_path, "*v1.4.2 v1.4.3 v1.4.10 v1.5.0 v2.0.0")
    assert repo.ask("status").json["newest_in_line"] == "v1.4.10"
    assert "own line is v1.4.10; of all, v2.0.0" in repo.fork("status").out


@pytest.mark.parametrize(
    ("tags", "release", "verdict"),
    [
        ("get-8_10_0", "8.9.1", "met"),
        ("get-8_9_0", "get-8_10_0", "unmet"),
        ("get-8_9_0", "tiny-get-8_4_0", "unknown"),
        ("REL_17_RC1", "17.0", "unmet"),
        ("3.5 3.5a", "3.5", "met"),
        ("3.4 3.4a 3.5", "3.5a", "unmet"),
        ("3.5a", "3.5", "unmet"),
        ("v1.30.4+k3s1", "1.30.4", "met"),
        ("v2.0.0-trial1", "2.0.0", "unknown"),
        ("v1.5.0-trial1 v1.5.0 v2.0.0-trial1", "2.0.0", "unmet"),
        ("v5.15.13-lts v5.15.14-lts", "5.15.14", "met"),
        ("build-1234", "2.0.0", "unmet"),
        ("v2.0.0 2024.05.01", "2.0.0", "met"),
        ("v1.30.4+k3s1", "1.30.4+k3s2", "unmet"),
        ("RELEASE.2024-09-09T16-59-28Z", "2024-09-01", "met"),
    ],
)
def test_the_release_criterion(world, tags, release, verdict):
    repo = pinned(world, f"release:{release}")
    for tag in tags.split():
        world.release({"VERSION": tag}, tag)
    assert repo.ask("pins", "list", "--at", tag).json["pins"][0]["verdict"] == verdict


def test_a_release_after_a_renumbering_is_not_met_before_it(world):
    repo = pinned(world, "release:2.9")
    for tag in ("v19.03.2", "v2.9.0"):
        world.release({"VERSION": tag}, tag)
    world.upstream.git("tag", "-d", "v1.0.0")
    repo.commit({"fork/upstream.lock": f"tag: v2.9.0\ncommit: {world.upstream.head}\n"})
    assert repo.ask("pins", "list", "--at", "v19.03.2").json["pins"][0]["verdict"] == "unmet"


@pytest.mark.parametrize(
    ("old", "new", "versions"),
    [
        ("get-8_9_0", "get-8_10_0", ("8.9.0", "8.10.0")),
        ("3.3a", "3.4", ("3.3a", "3.4")),
        ("3.5", "3.5d", ("3.5", "3.5d")),
        ("v1.3.3+k3s1", "v1.3.3+k3s2", ("1.3.3+k3s1", "1.3.3+k3s2")),
    ],
)
def test_version_sites(world, old, new, versions):
    sites = '[{file: fork/v, match: "TAG={tag}"}, {file: fork/v, match: "VERSION={version}"}]'
    world.release({"VERSION": old}, old)
    before = {"fork/v": f"TAG={old}\nVERSION={versions[0]}\n"}
    repo = world.fork(before, config=f"versions: {{release: {{sites: {sites}}}}}\n", tag=old)
    world.release({"VERSION": new}, new)
    repo.fork("sync", new)
    assert repo.read("fork/v") == f"TAG={new}\nVERSION={versions[1]}\n"
    repo.commit(before)
    assert repo.ask("check", code=1).rules() == ["version-mismatch"] * 2
