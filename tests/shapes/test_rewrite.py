import re

import pytest
from conftest import EXAMPLES
from harness import CONFIG, Link, Program, built, numbered, outcomes, series
from hypothesis import given, settings
from hypothesis import strategies as st

from fork.upstream import view
from fork.upstream.rewrite import Rewrite

RULE = "  rewrite: [{files: '**', find: their.org/mod, replace: our.org/mod}]\n"
UNTOUCHED = {"a.bin": b"\0their.org/mod", "link": Link("their.org/mod")}


def go(owner, name="a", **lines):
    return numbered(name, l1=f'import "{owner}.org/mod/{name}"', **lines)


@pytest.fixture
def upstream(world):
    files = {f"{name}.go": go("their", name) for name in "abc"}
    world.release(files | UNTOUCHED | {"run": Program("their.org/mod")}, "v1.1.0")
    return world


def renamed(world, files=None, config=RULE, ledger=""):
    ours = {f"{name}.go": go("our", name) for name in "abc"} | {"run": Program("our.org/mod")}
    return world.fork(ours | (files or {}), ledger, config, tag="v1.1.0")


def test_a_rule_is_proved_and_reaches_later_files(upstream):
    repo = renamed(upstream)
    assert repo.ask("check", "--strict").json["counts"]["modified"] == 0
    upstream.release({"new.go": go("their", "new"), "a.go": go("their", l2="new")})
    repo.fork("sync", "v2.0.0")
    assert (repo.read("new.go"), repo.read("a.go")) == (go("our", "new"), go("our", l2="new"))
    assert all(repo.tree()[path] == upstream.upstream.tree()[path] for path in UNTOUCHED)
    assert len(repo.git("log", "-1", "--format=%P").split()) == 2
    repo.commit({"a.go": go("their", l2="new")})
    assert repo.ask("check", code=1).found() == [("modified-upstream", "a.go")]


def test_an_uncommitted_rule_is_seen_to_mend_the_tree(upstream):
    repo = renamed(upstream, config="")
    repo.write({CONFIG: repo.read(CONFIG) + RULE})
    assert "they mend the errors in the tree" in repo.fork("check", code=1).text


def test_rules_run_in_order(upstream):
    config = RULE.replace(
        "}]", r"""}, {files: a.go, regex: '^(?P<word>\w+) "our', replace: '\g<word>\t\\"\1'}]"""
    )
    repo = renamed(upstream, {"a.go": go("our").replace(' "our', '\t\\"import')}, config)
    repo.fork("check", "--strict")


def test_a_rule_that_matches_nothing_is_an_error(upstream):
    repo = renamed(
        upstream, config=RULE.replace("}]", "}, {files: c.go, find: line 9, replace: line 9}]")
    )
    upstream.release({"c.go": None})
    assert repo.refuses("sync", "v2.0.0").found() == [("rewrite-unused", CONFIG)]
    repo.fork("sync", "v2.0.0", "--waive", "rewrite-unused")
    assert repo.ask("check", code=1).rules() == ["rewrite-unused"]


@pytest.mark.parametrize(
    "rule",
    [
        "regex: '(', replace: x",
        "regex: '(?=a)', replace: x",
        "regex: '(a*?,?)*', replace: x",
        r"regex: 'a', replace: '\2'",
        r"regex: 'a', replace: '\q'",
        "find: '', replace: x",
        "find: a, regex: a, replace: x",
        "find: a",
    ],
)
def test_a_bad_rule(upstream, rule):
    repo = renamed(upstream, config=f"  rewrite: [{{files: '**', {rule}}}]\n")
    [finding] = repo.ask("check", code=2).json["findings"]
    assert (finding["rule"], finding["line"]) == ("bad-config", 3)


def test_no_rule_hangs_or_fills_the_memory(upstream, monkeypatch):
    upstream.release({"long": "a" * 5000 + "!"}, "v1.2.0")
    repo = upstream.fork(
        config="  rewrite: [{files: long, regex: '^(a+)+$', replace: x}]\n", tag="v1.2.0"
    )
    assert repo.ask("check", code=1).rules() == ["rewrite-unused"]
    doubling = ", ".join(["{files: long, find: a, replace: aa}"] * 50)
    repo.commit({CONFIG: repo.read(CONFIG).replace("[", f"[{doubling}, ")})
    assert repo.ask("check", code=2).rules() == ["over-limit"]
    monkeypatch.setattr(view, "MAX_SECONDS", -1)
    repo.commit(
        {CONFIG: re.sub(r"\[.*", "[{files: long, regex: 'a.*b|a', replace: a}]", repo.read(CONFIG))}
    )
    assert "takes too long" in repo.fork("check", code=2).err


def test_a_rule_with_no_certain_result_names_the_file(upstream):
    upstream.release({"units": "1 k\n2 \N{KELVIN SIGN}\n"}, "v1.2.0")
    config = "  rewrite: [{files: units, regex: '[Kk]|x', replace: y}]\n"
    [finding] = upstream.fork(config=config, tag="v1.2.0").ask("check", code=2).json["findings"]
    assert "on units, this rule has no certain result" in finding["message"]
    assert "line 2" in finding["message"]
    assert "`except`" in finding["hint"]


def test_a_backport_is_rewritten_too(upstream):
    repo = renamed(upstream)
    fix = upstream.upstream.commit({"a.go": go("their", l2='import "their.org/mod/more"')})
    repo.fork("patches", "add", fix)
    repo.commit_index()
    assert built(repo, "a.go") == go("our", l2='import "our.org/mod/more"')
    upstream.release({})
    assert list(outcomes(repo.ask("sync", "v2.0.0")).values()) == ["dropped"]


def test_a_patch_has_one_reading_whatever_the_tree_holds(upstream):
    patch = b"Until: pr:1\n" + upstream.diff({"a.go": go("their", l20="their.org/mod")})
    files = series(one=patch) | {"a.go": go("our", l20="their.org/mod")}
    repo = renamed(upstream, files, RULE + "patches: applied\n")
    assert repo.ask("check").json["findings"] == []
    repo.commit({"a.go": go("our", l20="our.org/mod")})
    assert repo.ask("check", code=1).rules() == ["stray-edit"]


def test_a_patch_from_before_the_rewrite_is_rewritten_with_its_file(upstream):
    patch = b"Until: pr:1\n" + upstream.diff({"a.go": go("their", l2="their.org/mod/ours")})
    files = series(one=patch) | {"a.go": go("our", l2="our.org/mod/ours")}
    repo = renamed(upstream, files, RULE + "patches: applied\n")
    assert repo.ask("check", "--strict").rules("note") == ["patch-before-rewrite"]
    upstream.release({"a.go": go("their", l30="new")})
    assert outcomes(repo.ask("sync", "v2.0.0")) == {"one.patch": "kept"}
    assert repo.read("a.go") == go("our", l30="new", l2="our.org/mod/ours")


def test_a_review_shows_what_a_changed_rule_does(upstream):
    repo = renamed(upstream)
    start = repo.head
    sly = RULE.replace("}]", "}, {files: b.go, find: b line 7, replace: backdoor}]")
    repo.commit(
        {CONFIG: repo.read(CONFIG).replace(RULE, sly), "b.go": go("our", "b", l7="backdoor")}
    )
    assert repo.ask("review", start).json["view"]["changed"] == ["b.go"]
    text = repo.fork("review", start).out
    assert text.index("Look first") < text.index("+backdoor") < text.index("upstream.rewrite.2")


def test_init_suggests_the_rule(upstream):
    repo = upstream.upstream.clone("fork")
    repo.commit(
        {f"{name}.go": go("our", name) for name in "abc"} | {"run": Program("our.org/mod and more")}
    )
    found = repo.ask("init", "--upstream", upstream.upstream.path).json["findings"]
    [hint] = [each["hint"] for each in found if each["rule"] == "suggest-rewrite"]
    repo.git("clean", "-qfd")
    repo.write({CONFIG: f"upstream:\n  url: {upstream.upstream.path}\n  {hint.split('`')[1]}\n"})
    assert repo.ask("init").json["modified"] == ["run"]
    repo.commit()
    repo.fork("check", "--strict")


def test_init_finds_the_base_of_a_fork_that_deletes_and_rewrites_most(world):
    files = {f"{n}.go": go("their", f"n{n}") for n in range(6)} | {f"t/{n}": "x" for n in range(30)}
    world.release(files | {"same": "1"}, "v1.1.0")
    world.release({"0.go": go("their", "n0", l9="new")}, "v1.2.0")
    ours = {f"{n}.go": go("our", f"n{n}") for n in range(6)} | {"same": "1"}
    repo = world.downstream(ours | {CONFIG: f"upstream:\n  url: {world.upstream.path}\n{RULE}"})
    assert repo.ask("check").json["base"]["tag"] == "v1.1.0"


atoms = st.sampled_from(["a", "b+", "(a|b)", r"(\s*)", "^", "$", "[^a]", r"\w", r"\b", "(ab)?"])


@settings(max_examples=EXAMPLES or 300)
@given(
    st.lists(atoms, max_size=3),
    st.text("ab \n", max_size=12),
    st.sampled_from(["", "x", r"<\1>\n"]),
)
def test_a_regex_replaces_as_pythons_does(parts, text, replace):
    regex = "(a)" + "".join(parts)
    result, _ = Rewrite((), regex, replace, True, 1).applied(text.encode(), 1000, float("inf"))
    assert result.decode() == re.sub(regex, replace, text, flags=re.MULTILINE)
