import pytest
from harness import CONFIG

SITES = """versions:
  release:
    sites:
      - {file: fork/Dockerfile, match: "ARG BASE={tag}"}
      - {file: "fork/**.md", match: "lib=={version}"}
    ignore: [fork/notes/]
  python:
    value: cp312  # ours
    sites: [{file: fork/Dockerfile, match: "PY={value}"}]
carry: [{path: "fork/configs/{tag}", except: [results/]}]
"""
FILES = {
    "fork/Dockerfile": "ARG BASE=v1.0.0-cuda\r\nENV PY=cp312\r\n",
    "fork/guide.md": "lib==1.0.0+rocm723, otherlib==1.0.0.1, 11.0.0\nSince v1.0.0.\n",
    "fork/binary.md": b"\0 lib==1.0.0",
    "fork/notes/old": "1.0.0",
    "fork/configs/v1.0.0/a.bin": b"\0\r\n",
    "fork/configs/v1.0.0/b.md": "lib==1.0.0",
    "fork/configs/v1.0.0/results/x": "x",
}


def test_a_sync_rewrites_sites_and_carries_folders(world):
    repo = world.fork(FILES, config=SITES)
    world.release({"x": "x"})
    findings = repo.ask("sync", "v2.0.0").json["findings"]
    assert [(f["rule"], f["path"], f["line"]) for f in findings] == [
        ("old-release-mention", "fork/guide.md", 2)
    ]
    assert repo.read("fork/Dockerfile") == "ARG BASE=v2.0.0-cuda\r\nENV PY=cp312\r\n"
    assert repo.read("fork/guide.md") == FILES["fork/guide.md"].replace("1.0.0+", "2.0.0+")
    assert repo.read("fork/binary.md") == "\0 lib==1.0.0"
    tree = repo.tree()
    assert tree["fork/configs/v2.0.0/a.bin"] == tree["fork/configs/v1.0.0/a.bin"]
    assert "fork/configs/v2.0.0/results/x" not in tree
    assert [repo.read(f"fork/configs/v{n}.0.0/b.md") for n in (1, 2)] == [
        "lib==1.0.0",
        "lib==2.0.0",
    ]
    repo.fork("check", "--strict")


def test_carry_never_overwrites(world):
    repo = world.fork(FILES | {"fork/configs/v2.0.0/ready": "x"}, config=SITES)
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert [path for path in repo.tree() if "v2.0.0" in path] == ["fork/configs/v2.0.0/ready"]


def test_check_holds_sites_against_the_lock(world):
    repo = world.fork(
        FILES | {"fork/guide.md": "lib==1.0.0rc1 lib==11.0.0", "fork/Dockerfile": "PY=cp3120"},
        config=SITES,
    )
    assert repo.ask("check", code=1).rules() == ["version-site-empty", *["version-mismatch"] * 3]
    repo.fork("versions", "set", "release", "1.0.0")
    assert repo.read("fork/guide.md") == "lib==1.0.0 lib==1.0.0"
    repo.commit({CONFIG: repo.read(CONFIG).replace("fork/Dockerfile", "README.md")})
    assert repo.ask("check", code=2).rules() == ["bad-config"]


def test_set_and_list(world):
    repo = world.fork(FILES, config=SITES)
    assert "follows the base" in repo.refuses("versions", "set", "release", "2.0.0", code=2).err
    repo.fork("versions", "set", "python", "cp314")
    assert "PY=cp314\r\n" in repo.read("fork/Dockerfile")
    assert repo.read(CONFIG).endswith(SITES.replace("cp312", "cp314"))
    [loose] = repo.ask("versions").json["versions"][0]["unguarded"]
    repo.commit(
        {CONFIG: repo.read(CONFIG).replace("    ignore:", f"      {loose['site']}\n    ignore:")}
    )
    assert repo.ask("versions").json["summary"] == "5 guarded sites, 0 unguarded mentions"


def test_other_words_are_no_stale_value(world):
    config = 'versions: {python: {value: 3.12, sites: [{file: fork/x, match: "python{value}"}]}}'
    repo = world.fork({"fork/x": "python3.12 python3-pip pythonic a.python3.1"}, config=config)
    repo.fork("versions", "set", "python", "3.13")
    assert repo.read("fork/x") == "python3.13 python3-pip pythonic a.python3.1"


def test_nothing_to_carry(world):
    repo = world.fork(config='carry: [{path: "fork/configs/{tag}"}]\n')
    world.release({"x": "x"})
    assert repo.ask("sync", "v2.0.0").found("warning") == [("carry-missing", CONFIG)]


def test_set_shows_the_line_of_each_mention_that_it_leaves(world):
    repo = world.fork(FILES | {"fork/x.txt": "\nbuilt for cp312 only\n"}, config=SITES)
    [left] = repo.ask("versions", "set", "python", "cp313").json["findings"]
    assert (left["rule"], left["path"], left["line"]) == ("old-value-mention", "fork/x.txt", 2)
    assert left["detail"] == "built for cp312 only"


@pytest.mark.parametrize(
    "config",
    [
        "versions: {py: {value: &py '3.12'}}\ntargets: {a: {python: *py, arch: x, musl: 1.2}}\n",
        "targets: {a: {python: &py 3.12, arch: x, musl: 1.2}}\nversions: {py: {value: *py}}\n",
    ],
)
def test_set_keeps_anchors(world, config):
    repo = world.fork(config=config)
    assert repo.ask("versions", "set", "py", "3.13").json["findings"] == []
    assert repo.read(CONFIG).endswith(config.replace("3.12", "3.13"))


def test_set_does_not_move_another_value_through_an_anchor(world):
    repo = world.fork(config="versions: {a: {value: &v x1}, b: {value: *v}}\n")
    assert repo.refuses("versions", "set", "a", "x2", code=2).rules() == ["bad-config"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_site_reaches_a_file_of_any_size(world, encoding):
    def big(tag):
        return (f"{'x' * 999}\n" * 2200 + f"BASE={tag}\n").encode(encoding)

    config = 'versions: {release: {sites: [{file: "fork/*.txt", match: "BASE={tag}"}]}}'
    repo = world.fork({"fork/big.txt": big("v0.9.0"), "fork/a.txt": "BASE=v1.0.0"}, config=config)
    assert repo.ask("check", code=1).found() == [("version-mismatch", "fork/big.txt")]
    repo.fork("versions", "set", "release", "v1.0.0")
    repo.commit()
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert (repo.path / "fork/big.txt").read_bytes() == big("v2.0.0")
