import os
import pty
import subprocess

import pytest
from harness import CONFIG, FORK, Link

CORE = {f"core/{name}": name for name in ("a.go", "b.go", "c.go", "d.go", "1.json", "2.json")}
ODD = {f"odd name/{name}": name for name in "abc"}


@pytest.fixture
def repo(world):
    world.release(CORE | ODD | {"go.mod": "module m\n"}, "v1.1.0")
    fork = world.upstream.clone("fork")
    fork.commit({f"core/{name}.go": "ours" for name in "abc"}, "Add  deposit transactions")
    fork.commit({"core/a.go": "ours, fixed", "go.mod": "bumped\n"}, "Bump x/net\n\nFor a CVE.")
    fork.commit(dict.fromkeys(ODD, "ours") | {"README.md": Link("go.mod")}, "Be odd")
    fork.commit({"vendor/modules.txt": "x"}, "Vendor")
    return fork


def test_edits_go_to_the_ledger(repo, world):
    result = repo.ask("init", "--upstream", world.upstream.path, "--edits", "ledger")
    repo.commit()
    listed = repo.ask("ledger").json["entries"]
    assert {x["path"]: (x["class"], x["rationale"]) for x in listed if x["class"] != "add"} == {
        "core/*.go": ("edit", "Add deposit transactions; Bump x/net"),
        "go.mod": ("edit", "Bump x/net"),
        "README.md": ("own", "Be odd"),
    } | {f'"{path}"': ("edit", "Be odd") for path in ODD}
    assert (repo.has("fork/patches"), "patches: applied" in repo.read(CONFIG)) == (False, True)
    [hint] = [f["hint"] for f in result.json["findings"] if f["rule"] == "suggest-regenerate"]
    assert '[go.mod, "vendor/**"]' in hint
    repo.fork("check", "--strict")


@pytest.mark.parametrize(("flags", "is_advised"), [([], True), (["--edits", "patches"], False)])
def test_buckets_bring_a_recommendation(repo, world, flags, is_advised):
    repo.git("reset", "-q", "--soft", repo.git("commit-tree", "-m", "Squash", "HEAD^{tree}"))
    result = repo.ask("init", "--upstream", world.upstream.path, *flags)
    assert ("suggest-edits" in result.rules("note"), repo.has("fork/patches")) == (is_advised, True)


@pytest.mark.parametrize(("answer", "has_patches"), [(b"\n", False), (b"patches\n", True)])
def test_on_a_terminal_it_asks(repo, world, answer, has_patches):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command = [FORK, "init", "--upstream", world.upstream.path]
    subprocess.run(command, cwd=repo.path, stdin=theirs, stderr=theirs, check=True, timeout=60)
    assert b"modifies 8 of upstream's files" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert repo.has("fork/patches") == has_patches
