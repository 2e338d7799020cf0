"""A folder of patches that another tool owns stays as that tool needs it."""

import pytest
from harness import CONFIG, built, numbered, outcomes, waiting_in

APP, LIB = "src/app.py", "src/lib.py"
EXTERNAL = ("--external", "--base", "v1.0.0")
OURS = {APP: numbered("app", l10="ours")}


def second(world):
    """A patch that needs `OURS` first."""
    world.upstream.commit(OURS)
    patch = world.diff({APP: numbered("app", l10="ours", l11="second")})
    world.upstream.git("reset", "-q", "--hard", "v1.0.0")
    return patch


def in_folder(repo):
    return [path[6:] for path in repo.tree() if path.startswith("fixes/")]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_electrons_order_file(world, end):
    landed = {LIB: numbered("lib", l3="landed")}
    patches = {"z": world.diff(OURS), "landed": world.diff(landed), "a": second(world)}
    files = {f"fixes/{name}.patch": patch for name, patch in patches.items()}
    order = "".join(f"{name}.patch{end}" for name in patches)
    repo = world.downstream(files | {"fixes/.patches": order}, *EXTERNAL)
    world.release(landed)
    repo.fork("sync", "v2.0.0")
    repo.fork("patches", "add", world.upstream.commit({"new": "x"}, "Fix"), "--name", "b")
    repo.commit()
    assert repo.read("fixes/.patches") == f"z.patch{end}a.patch{end}b.patch{end}"
    assert in_folder(repo) == [".patches", "a.patch", "b.patch", "z.patch"]


def test_name_order_gets_no_series(world):
    repo = world.downstream({"fixes/m.patch": world.diff(OURS)}, *EXTERNAL)
    (file := world.folder / "second.patch").write_bytes(second(world))
    assert repo.refuses("patches", "add", file, "--name", "a", code=2).rules() == ["bad-usage"]
    repo.fork("patches", "add", file)
    repo.fork("patches", "add", world.upstream.commit({"new": "x"}, "Fix"), "--name", "a")
    repo.commit()
    assert in_folder(repo) == ["a.patch", "m.patch", "second.patch"]
    assert built(repo, APP) == numbered("app", l10="ours", l11="second")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (APP, APP),
        (f"{APP}.orig", APP),
        (APP, "../elsewhere/mine.py\t2025-10-31 16:53:51"),
        (APP, "/tmp/app.py"),
        (f"a/{APP}", "b/scratch/app.py"),
        (f"widget-1.0/{APP}", f"widget-1.0/{APP}"),
    ],
)
def test_names_as_gnu_patch_reads_them(world, old, new):
    hunks = world.diff(OURS).decode().split("\n", 4)[4]
    world.release({"app.py": numbered("app")}, "v1.1.0")  # which -p1 would patch
    files = {"fixes/one.patch": f"--- {old}\n+++ {new}\n{hunks}"}
    repo = world.downstream(files, *EXTERNAL[:2], "v1.1.0")
    assert repo.ask("patches").json["patches"][0]["paths"] == [APP]
    world.release({APP: numbered("app", l8="new")})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "refreshed"}
    repo.fork("patches", "add", world.upstream.commit({"src/new": "x\n"}, "Fix"), "--name", "two")
    repo.commit()
    assert in_folder(repo) == ["one.patch", "two.patch"]
    assert ("+++ src/new" in repo.read("fixes/two.patch")) == old.startswith("src")
    assert (built(repo, APP), built(repo, "src/new")) == (
        numbered("app", l8="new", l10="ours"),
        "x\n",
    )


def test_a_series_that_needs_fuzz_is_made_exact(world):
    exact = world.diff({LIB: numbered("lib", l3="ours")})
    files = {"fixes/1.patch": b"Why\n\n" + world.diff(OURS), "fixes/2.patch": exact}
    world.release({APP: numbered("app", l7="drifted")}, "v1.1.0")
    repo = world.downstream(files, *EXTERNAL[:2], "v1.1.0")
    [error] = [x for x in repo.ask("check", code=1).json["findings"] if x["severity"] == "error"]
    assert "`fork patches refresh`" in error["hint"]
    [hunk] = repo.ask("patches", "refresh").json["fuzzed"]
    assert hunk == {"patch": "1.patch", "path": APP, "line": 10, "hunk": 1, "fuzz": 1}
    repo.commit()
    assert (in_folder(repo), repo.read("fixes/2.patch")) == (["1.patch", "2.patch"], exact.decode())
    assert repo.read("fixes/1.patch").startswith("Why\n")
    assert built(repo, APP) == numbered("app", l7="drifted", l10="ours")


def test_but_not_one_that_fits_nowhere(world):
    files = {"fixes/1.patch": world.diff(OURS)}
    world.release({APP: numbered("app", l10="theirs")}, "v1.1.0")
    repo = world.downstream(files, *EXTERNAL[:2], "v1.1.0", "--patch-folder", "fixes")
    assert repo.refuses("patches", "refresh").rules() == ["patch-does-not-apply"]


RULES = {
    "text": "find: use up, replace: use ours.up",
    "regex": r"regex: '^use (up\b)', replace: 'use ours.\1'",
    "longer": r"regex: '^use (up\b)', replace: '# vendored\nuse ours.\1'",
}
PATCH, KEY = "fork/patches/one.patch", "patch_before_rewrite: true\n"


def spelt(rule, **lines):
    text = numbered("app", **({"l8": "use up.a"} | lines))
    return text.replace("use up", "# vendored\n" * (rule == "longer") + "use ours.up")


def rewriting(world, rule, key=KEY):
    """Its patch has a line that the rule changes, and adds another."""
    world.release({APP: numbered("app", l8="use up.a")}, "v1.1.0")
    patch = b"Until: permanent\n\n" + world.diff(
        {APP: numbered("app", l8="use up.a", l10="use up.b")}
    )
    config = f'  rewrite: [{{files: "src/*", {RULES[rule]}}}]\npatches: applied\n{key}'
    return world.fork({PATCH: patch, APP: spelt(rule, l10="use up.b")}, config=config, tag="v1.1.0")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("key", [KEY, ""])
def test_a_refreshed_patch_stays_in_upstreams_spelling(world, rule, key):
    repo = rewriting(world, rule, key)
    assert repo.ask("check").rules("note") == ([] if key else ["patch-before-rewrite"])
    world.release({APP: numbered("app", l8="use up.a", l12="use up.c")})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "refreshed"}
    assert repo.read(APP) == spelt(rule, l10="use up.b", l12="use up.c")
    assert ("ours.up" in repo.read(PATCH), repo.read(CONFIG).count(KEY)) == (False, 1)
    world.upstream.git("apply", "--check", repo.path / PATCH)
    assert repo.ask("check").json["findings"] == []


def test_so_does_one_that_is_resolved_or_captured(world):
    repo = rewriting(world, "text")
    world.release({APP: numbered("app", l8="use up.a", l10="theirs")})
    repo.fork("sync", "v2.0.0", code=1)
    waiting_in(repo).write({APP: spelt("text", l10="theirs\nuse up.b")})
    waiting_in(repo).git("add", "--all")
    repo.fork("sync", "--continue")
    repo.write({APP: spelt("text", l9="use up.d", l10="theirs\nuse up.b")})
    repo.fork("patches", "capture", "two", "--until", "permanent")
    repo.commit()
    repo.fork("check", "--strict")
    assert "ours.up" not in repo.read(PATCH) + repo.read("fork/patches/two.patch")


def test_a_line_that_the_rule_would_change_is_not_captured(world):
    repo = rewriting(world, "text")
    repo.write({APP: spelt("text", l10="use up.b") + "use up.plain\n"})
    assert repo.refuses("patches", "capture", "two").rules() == ["patch-before-rewrite"]


def test_a_rule_that_only_a_patch_needs_is_in_use(world):
    patch = b"Until: permanent\n\n" + world.diff({APP: numbered("app", l10="use up")})
    config = f'  rewrite: [{{files: "src/*", {RULES["text"]}}}]\n{KEY}'
    repo = world.fork({PATCH: patch}, config=config)
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert built(repo, APP) == numbered("app", l10="use ours.up")


def test_a_rule_across_a_patchs_lines_stops(world):
    patch = world.diff({APP: numbered("app", l10="one\ntwo")})
    rule = r"""{files: "src/*", regex: 'one\ntwo|line 30', replace: x}"""
    repo = world.fork({PATCH: patch}, config=f"  rewrite: [{rule}]\n{KEY}")
    assert repo.ask("check", code=1).found()[0] == ("patch-before-rewrite", APP)


def test_without_the_key_a_series_that_applies_is_read_as_written(world):
    world.release({APP: numbered("app", l8="use up.a")}, "v1.1.0")
    config = f'  rewrite: [{{files: "src/*", {RULES["text"]}}}]\npatches: applied\n'
    repo = world.fork({APP: spelt("text")}, config=config, tag="v1.1.0")
    for name, lines in (("one", {}), ("two", {"l9": "second"})):
        repo.write({APP: numbered("app", l8="use up.a", **lines)})
        repo.fork("patches", "capture", name, "--until", "permanent")
        repo.commit()
    assert repo.ask("check").json["findings"] == []


def test_a_stored_series_that_upstreams_text_cannot_hold(world):
    repo = rewriting(world, "text", "")
    text = spelt("text", l10="use up.b") + "use up.plain\n"
    repo.write({APP: text})
    repo.fork("patches", "capture", "two", "--until", "permanent")
    repo.commit()
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert (repo.read(APP), "patch_before_rewrite: false" in repo.read(CONFIG)) == (text, True)
    assert repo.ask("check").json["findings"] == []


@pytest.mark.parametrize("name", ["a.patch", "z.patch"])
def test_a_new_file_follows_the_other_patches(world, name):
    files = {
        "fixes/m.patch": world.diff(OURS, "--no-prefix"),
        f"fixes/{name}": "--- /dev/null\n+++ extra/n.c\n@@ -0,0 +1 @@\n+x\n",
    }
    assert built(world.downstream(files, *EXTERNAL), "extra/n.c") == "x\n"


def test_hunks_do_not_change_places(world):
    world.release({"f": "".join(f"{x}\n" for x in "c1eadaabgffdeeg22cceadge0")}, "v1.1.0")
    first = "@@ -1,6 +1,6 @@\n c\n e\n-a\n+first\n d\n a\n a\n"
    second = "@@ -16,7 +16,7 @@\n c\n c\n e\n-a\n+second\n d\n g\n e\n"
    files = {"fixes/1.patch": f"--- a/f\n+++ b/f\n{first}{second}"}
    repo = world.downstream(files, *EXTERNAL[:2], "v1.1.0", "--patch-folder", "fixes")
    assert "fits only above" in repo.refuses("patches", "refresh").err
