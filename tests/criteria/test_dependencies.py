"""Criteria that speak of another repository, and criteria as people type them."""

import shutil

import pytest
from harness import DOCKERFILE, LEDGER, PINS, Repo, World, numbered, patched, pinned

from fork.findings import InvalidText
from fork.lifetime import parse_criteria, parse_typed_criteria
from fork.patches.format.criteria import criteria_in

URL = "https://forge.example/team/lib"
OURS = "git@forge.example:team/app.git"
ID = "0123456789abcdef"


@pytest.fixture
def library(tmp_path):
    """Its fix is merged, and not released."""
    repo = Repo.create(tmp_path / "library")
    repo.commit({"lib.c": numbered("c")}, "Begin", tag="v1.5.0")
    repo.commit({"lib.c": numbered("c", l4="fixed")}, "Fix the crash (#7)")
    repo.git("tag", "v1.5.1rc1")
    return repo


def verdict(repo, *flags):
    [pin] = repo.ask("pins", *flags).json["pins"]
    return pin["verdict"]


@pytest.mark.parametrize("until", ["pr:7", "commit:{id}", "release:1.5.1"])
def test_a_pin_ends_with_the_dependencys_release(world, library, until):
    repo = pinned(world, f"{until.format(id=library.head[:9])}@{URL}")
    repo.git("config", f"url.{library.path}.insteadOf", URL)
    world.release({"x": "x"}, "v2.0.0", "Something else (#7)")
    assert verdict(repo) == "unmet"
    assert not repo.ask("sync", "v2.0.0").json["pins"][0]["retired"]
    library.git("tag", "v1.5.1")
    assert [each["name"] for each in repo.ask("status").json["due"]] == ["lib"]
    world.release({"x": "y"}, "v2.1.0")
    [pin] = repo.ask("sync", "v2.1.0").json["pins"]
    assert (pin["retired"], repo.read(DOCKERFILE)) == (True, "RUN pip install a transformers\n")
    assert "v1.5.1" in pin["evidence"]
    assert not repo.git("cat-file", "-t", library.head, check=False)
    assert not repo.git("tag")


@pytest.mark.parametrize("until", ["pr:7", "commit:{id}", "release:1.1"])
@pytest.mark.parametrize(
    ("ours", "theirs"), [("sha1", "sha256"), ("sha256", "sha1"), ("sha256", "sha256")]
)
def test_each_side_has_its_own_hash(tmp_path, ours, theirs, until):
    library = Repo.create(tmp_path / "library", f"--object-format={theirs}")
    library.commit({"lib.c": numbered("c")}, "Begin", tag="v1.0")
    fix = library.commit({"lib.c": numbered("c", l4="fixed")}, "Fix the crash (#7)")
    world = World(tmp_path, {"x": "x"}, f"--object-format={ours}")
    repo = pinned(world, f"{until.format(id=fix)}@{library.path}")
    assert verdict(repo) == "unmet"
    library.git("tag", "v1.1")
    assert [verdict(repo), verdict(repo, "--offline"), verdict(repo)] == ["met", "unknown", "met"]


def test_a_cache_of_the_other_hash_does_no_harm(world, tmp_path):
    repo = pinned(world, f"pr:7@{tmp_path / 'library'}")
    for hash_name, title in (("sha1", "(#7)"), ("sha256", "(#8)"), ("sha1", "(#7)")):
        library = Repo.create(tmp_path / "library", f"--object-format={hash_name}")
        library.commit({"lib.c": numbered("c")}, "Begin", tag="v1.0")
        library.commit({"lib.c": numbered("c", l4="fixed")}, f"Fix it {title}", tag="v1.1")
        assert (verdict(repo) == "met") == (hash_name == "sha1")
        repo.commit({PINS: repo.read(PINS).replace("pr:7", "pr:8")})
        assert (verdict(repo) == "met") == (hash_name == "sha256")
        repo.git("reset", "-q", "--hard", "HEAD^")
        shutil.rmtree(library.path)


def test_a_revert_in_the_latest_release_counts(world, library):
    library.git("tag", "v1.5.1")
    library.git("revert", "--no-edit", "HEAD")
    library.git("tag", "v1.5.2")
    assert verdict(pinned(world, f"pr:7@{library.path}")) == "unmet"


def test_entries_and_patches_are_judged_there_too(world, library):
    library.git("tag", "v1.5.1")
    repo = patched(world, f"Until: pr:7@{library.path}\n\n".encode())
    repo.commit({"x": "x", LEDGER: f"{repo.read(LEDGER)}add x until:pr:7@../library why\n"})
    assert [each["kind"] for each in repo.ask("status").json["due"]] == ["patch", "entry"]


def test_the_check_asks_no_dependency_and_a_sync_survives_one_that_is_gone(world, library):
    repo = pinned(world, f"release:1.0@{library.path}")
    repo.fork("check", "--strict")
    assert not repo.has(".git/fork/dependencies")
    assert verdict(repo, "--offline") == "unknown"
    shutil.rmtree(library.path)
    world.release({"x": "x"})
    [pin] = repo.ask("sync", "v2.0.0").json["pins"]
    assert (pin["verdict"], pin["retired"]) == ("unknown", False)


def test_a_review_asks_only_what_the_base_branch_names(world, library):
    repo = pinned(world, "pr:1")
    repo.commit({PINS: repo.read(PINS).replace("pr:1", f"release:1.0@{library.path}")})
    assert repo.ask("review", "HEAD^").json["pins"][0]["verdict"] == "unknown"
    assert not repo.has(".git/fork/dependencies")
    repo.commit({PINS: repo.read(PINS).replace("release:1.0", "release:1.1")})
    assert repo.ask("review", "HEAD^").json["pins"][0]["verdict"] == "met"


@pytest.mark.parametrize("until", ["pr:7", "commit:{id}", "release:2.0"])
@pytest.mark.parametrize("address", ["upstream", "mirror"])
def test_upstream_under_any_address_is_judged_at_the_base(world, until, address):
    fix = world.release({"src/app.py": numbered("app", l3="fixed")}, message="Fix it (#7)")
    world.upstream.clone("mirror")
    repo = pinned(world, f"{until.format(id=fix)}@{world.folder / address}")
    assert (verdict(repo), verdict(repo, "--at", "v2.0.0")) == ("unmet", "met")


def test_a_commit_from_a_clone_that_is_gone_is_met_once_upstream_has_it(world):
    fix = world.release({"src/app.py": numbered("app", l3="fixed")})
    repo = pinned(world, f"commit:{fix}@{world.folder / 'gone'}")
    assert (verdict(repo), verdict(repo, "--at", "v2.0.0")) == ("unknown", "met")


@pytest.mark.parametrize(
    ("text", "value", "url"),
    [
        ("pr:#7@git@host.org:a/b.git", "7", "git@host.org:a/b.git"),
        (f"release:@scope/lib@1.2.0@{URL}", "@scope/lib@1.2.0", URL),
        ("release:lib@1.2.0", "lib@1.2.0", ""),
        (f"requires:lib@{URL}", f"lib@{URL}", ""),
    ],
)
def test_where_the_url_begins(text, value, url):
    [criterion] = parse_criteria(text)
    assert (criterion.value, criterion.url) == (value, url)
    assert parse_criteria(str(criterion)) == (criterion,)


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("ext://sh", "transport"),
        ("https://me:secret@host/a", "holds credentials"),
        ("ssh://-oProxy/a", "starts with '-'"),
        ("a/b", "not a valid pr criterion"),
    ],
)
def test_a_url_that_will_not_do(url, why):
    with pytest.raises(InvalidText, match=why) as caught:
        parse_criteria(f"pr:1@{url}")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("address", "criterion"),
    [
        (f"{URL}/pull/12/files#diff", f"pr:12@{URL}"),
        (f"{URL}/pulls/12", f"pr:12@{URL}"),
        (f"{URL}/sub/-/merge_requests/12", f"pr:12@{URL}/sub"),
        (f"{URL}/commit/{ID}.patch", f"commit:{ID}@{URL}"),
        (f"{URL}/-/commit/{ID}", f"commit:{ID}@{URL}"),
        (f"{URL}/pull/12/commits/{ID}", f"commit:{ID}@{URL}"),
        ("https://forge.example/Team/app/pull/12", "pr:12"),
        (f"{URL}/issues/12", f"{URL}/issues/12"),
    ],
)
def test_a_web_address_becomes_a_criterion(address, criterion):
    assert str(parse_typed_criteria(address, OURS)) == criterion
    assert str(criteria_in(f"Until: {address}\n", OURS, "p", 1)) == criterion


@pytest.mark.parametrize("field", ["Upstream-PR:", "Upstream-Status: Submitted", "Forwarded:"])
def test_a_headers_link_to_another_project(field):
    assert str(criteria_in(f"{field} {URL}/pull/12\n", OURS, "p", 1)) == f"pr:12@{URL}"
    assert str(criteria_in(f"{field} {URL}/commit/{ID}\n", OURS, "p", 1)) == f"commit:{ID}@{URL}"


TAKE_UNTIL = [
    ["pins", "add", "a==1", "--reason", "why"],
    ["ledger", "add", "add", "x", "--reason", "why"],
    ["ledger", "declare", "--reason", "why"],
    ["patches", "capture", "p", "--reason", "why"],
]


@pytest.mark.parametrize("command", TAKE_UNTIL)
def test_slips_are_caught_as_they_are_typed(world, command):
    repo = world.fork({"fork/c.txt": "a==1\n", "src/app.py": numbered("app", l3="ours")})
    for slip, meant in (("42", "pr:42"), ("#42", "pr:42"), ("70b84f0", "commit:70b84f0")):
        assert meant in repo.refuses(*command, "--until", slip, code=2).out
    [finding] = repo.ask(*command, "--until", "release:0.9").json["findings"]
    assert (finding["rule"], "@URL" in finding["hint"]) == ("criterion-met-already", True)
    assert "requires:RANGE" in repo.fork(*command[:2], "--help").out


def test_a_stored_slip_opens_with_a_warning(world):
    repo = pinned(world, "#42", ledger="add x until:70b84f0 why\nadd y until:defaced why\n")
    repo.commit({"x": "x", "y": "y"})
    slips = [("criterion-without-kind", path) for path in (LEDGER, PINS)]
    assert repo.ask("check").found("warning") == slips


def test_a_dependencys_release_settles_no_conflict_with_upstream(world, library):
    repo = patched(world, f"Until: release:1.0@{library.path}\n\n".encode())
    world.release({"src/app.py": numbered("app", l10="tidied")})
    assert "patch-conflict" in repo.ask("sync", "v2.0.0", "--dry-run", code=1).rules()


def test_a_project_that_split_off_has_releases_of_its_own(world):
    library = world.upstream.clone("library")
    library.commit({"x": "x"}, tag="v1.2.0")
    world.release({"y": "y"})
    assert verdict(pinned(world, f"release:1.5@{library.path}"), "--at", "v2.0.0") == "unmet"


@pytest.mark.parametrize(("until", "expected"), [("2.0", "unknown"), ("core-v2.0", "unmet")])
def test_one_component_does_not_speak_for_another(world, tmp_path, until, expected):
    library = Repo.create(tmp_path / "library")
    for tag in ("core-v1.0.0", "cli-v3.0.0", "cli-v3.1.0"):
        library.commit({"x": tag}, tag=tag)
    assert verdict(pinned(world, f"release:{until}@{library.path}")) == expected


def test_what_was_fetched_is_not_known_to_be_the_latest_release(world, library):
    library.git("tag", "v1.5.1")
    repo = pinned(world, f"pr:7@{library.path}")
    assert (verdict(repo), verdict(repo, "--offline")) == ("met", "unknown")


def test_another_upstream_is_judged_at_the_release_that_the_fork_has(world, library):
    library.git("tag", "v1.5.1")
    repo = pinned(world, f"pr:7@{library.path}", ledger="add lib/ permanent vendored\n")
    repo.fork(
        "-u", "lib", "init", "--upstream", library.path, "--take", "./:lib/", "--base", "v1.5.0"
    )
    repo.commit()
    assert repo.ask("-u", ".", "pins").json["pins"][0]["verdict"] == "unmet"


@pytest.mark.parametrize("slip", [f"#12@{URL}", f"pr:12@{URL}/pull/12"])
def test_slips_beside_a_url(slip):
    with pytest.raises(InvalidText) as caught:
        parse_typed_criteria(slip, OURS)
    assert caught.value.hint == f"Did you mean pr:12@{URL}?"
