import pytest
from harness import numbered


def test_code_that_the_new_tag_lacks_leads_and_the_rest_is_counted(world):
    up = world.upstream
    up.commit({"src/version.h": "1.0.0\n", "go.mod": "require a v1.0.0\n", "src/limits.c": "10\n"})
    up.git("switch", "-qc", "release")
    changes = [
        ("code", "Fix the crash", {"src/app.py": numbered("app", l5="fixed"), "CHANGES.md": "a\n"}),
        ("code", "Raise the limit for TLS 1.3", {"src/limits.c": "30\n"}),
        (
            "code",
            "Release 1.0.1",
            {"src/version.h": "1.0.1\n", "src/lib.py": numbered("lib", l2="x")},
        ),
        ("code", "Escape the feed", {"src/news/feed.py": "a\n"}),
        ("code", "Escape the name", {"src/docs/authors.py": "a\n"}),
        ("release", "Release 1.0.2", {"src/version.h": "1.0.2\n", "CHANGES.md": "b\n"}),
        ("dependencies", "Bump a", {"go.mod": "require a v1.1.0\n", "vendor/a/a.go": "a\n"}),
        ("tests", "Skip a test", {"tests/test_a.py": "skip\n"}),
        ("ci", "Use a newer runner", {".github/workflows/ci.yml": "on: push\n"}),
        ("docs", "Fix a typo", {"docs/a.html": "a\n"}),
        ("changelog", "Credit the author", {"CHANGES.md": "c\n"}),
    ]
    kinds = {up.commit(files, message): kind for kind, message, files in changes}
    up.git("tag", "v1.0.2")
    repo = world.fork(tag="v1.0.2")
    up.git("switch", "-q", "main")
    world.release({"x": "x"})
    dropped = repo.ask("sync", "v2.0.0", "--dry-run").json["dropped_commits"]
    assert {each["commit"]: each["kind"] for each in dropped} == kinds
    assert [each["leads"] for each in dropped] == [True] * 5 + [False] * 6
    assert {each["verdict"] for each in dropped} == {"unmet"}
    said = repo.fork("sync", "v2.0.0", "--dry-run").out
    assert "Fix the crash (unmet)" in said
    assert "Fix a typo" not in said
    assert said.count(" 1 commit\n") == 6


@pytest.mark.parametrize("later", [{}, {"src/app.py": numbered("app", l6="a neighbour")}])
def test_a_fix_that_the_new_tag_took_and_reverted_is_listed(world, later):
    up = world.upstream
    up.git("switch", "-qc", "release")
    kept = up.commit({"src/lib.py": numbered("lib", l5="fixed")}, "Fix the library")
    lost = up.commit({"src/app.py": numbered("app", l5="fixed")}, "Fix the crash")
    up.git("tag", "v1.0.1")
    repo = world.fork(tag="v1.0.1")
    up.git("switch", "-q", "main")
    up.commit({"other": "x"})
    up.git("cherry-pick", kept, lost)
    up.git("revert", "--no-edit", "HEAD")
    world.release({"x": "x"} | later)
    dropped = repo.ask("sync", "v2.0.0", "--dry-run").json["dropped_commits"]
    assert [(each["commit"], each["leads"]) for each in dropped] == [(lost, True)]
