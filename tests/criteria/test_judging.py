import pytest
from harness import numbered, pinned

FIX = {"src/app.py": numbered("app", l5="boot the model")}


def verdict(world, until, files):
    repo = pinned(world, until)
    world.release(files)
    return repo.ask("pins", "--at", "v2.0.0").json["pins"][0]["verdict"]


def test_the_forks_own_history_is_no_witness(world):
    world.upstream.git("switch", "-qc", "release")
    fix = world.release(FIX, "v1.0.1")
    world.upstream.git("switch", "-q", "main")
    world.release({"x": "x"})
    repo = pinned(world, f"commit:{fix}", tag="v1.0.1")
    assert repo.ask("sync", "v2.0.0").json["pins"][0]["retired"] is False


def for_pythons(supported, *required):
    text = f"[project]\nrequires-python = '{supported}'\ndependencies = {list(required)}"
    return {"pyproject.toml": text}


@pytest.mark.parametrize("until", ["commit:{}", "pr:41"])
def test_a_commit_that_only_another_branch_has_is_fetched(world, until):
    upstream = world.upstream
    fix = upstream.commit(FIX, "Boot the model (#41)")
    upstream.git("switch", "-qc", "release", "v1.0.0")
    world.release(FIX, "v1.0.1", "Backport")
    upstream.git("switch", "-q", "main")
    repo = pinned(world, until.format(fix[:8]))
    assert repo.ask("sync", "v1.0.1").json["pins"][0]["retired"] is True


@pytest.mark.parametrize(
    ("until", "expected"),
    [
        ("release:v2.0", "met"),
        ("release:2.0.1", "unmet"),
        ("release:otherlib-0.5", "unknown"),
        ("path:new/x", "met"),
        ("path:new,release:3", "unmet"),
        ("date:2001-01-01", "met"),
        ("date:2999-01-01", "unmet"),
        ("commit:abcdef012345", "unknown"),
        ("probe:boots", "unknown"),
        ("release:2,when we say so", "unknown"),
    ],
)
def test_criteria(world, until, expected):
    assert verdict(world, until, {"new/x": "x"}) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "-r base/r.txt\nlib<3", "base/r.txt": "Lib >= 2.1 # why"}, "met"),
        ({"requirements.txt": "lib>=1.9,<3"}, "unmet"),
        ({"requirements.txt": "lib>=2.1"}, "unmet"),
        ({"requirements.txt": "lib", "requirements/test.txt": "lib==2.5"}, "unmet"),
        ({"requirements/cuda.txt": "lib==2.5", "requirements/rocm.txt": "lib==1.0"}, "unmet"),
        ({"requirements.txt": "lib==2.5; python_version < '3.12'"}, "unmet"),
        ({"pyproject.toml": '[project]\ndependencies = ["lib~=2.4"]'}, "met"),
        ({"setup.cfg": "[options]\ninstall_requires =\n  lib==2.5.*\n"}, "met"),
        ({"requirements.txt": "lib==2.*"}, "unmet"),  # it admits 2.0rc1
        ({"requirements.txt": "lib>2.0rc1,<3"}, "unmet"),
        ({"requirements.txt": "lib===2.5"}, "met"),
        ({"requirements.txt": "lib==2.5", "requirements/bench.txt": "lib==1"}, "met"),
        ({"requirements.txt": "lib===custom"}, "unmet"),
        ({"requirements.txt": "lib==2.5", "setup.py": "f(install_requires=['lib'])"}, "unknown"),
        ({"requirements/cpu.txt": "lib==2.5", "requirements/device.txt": "lib"}, "unmet"),
        ({"requirements.txt": "lib==2.5; os_name!='x'\nlib==1; os_name=='x'"}, "unmet"),
        ({"requirements.txt": "lib==2.5", "requirements/a.txt": "lib==1 --no-binary=x"}, "unmet"),
        ({"setup.cfg": "[options]\ninstall_requires = file: deps", "deps": "lib==2.5"}, "met"),
        ({"requirements.txt": "lib==2.5", "setup.py": "setup(requires=['lib>=1'])"}, "unknown"),
        ({"requirements.txt": "lib==2.5", "requirements/a.txt": "git+x://y#egg=lib"}, "unknown"),
        ({"pyproject.toml": "[project"}, "unknown"),
        ({"requirements.txt": "lib==2.5", "requirements/a.txt": "# old \\\nlib==1"}, "unmet"),
        (for_pythons(">=3.10", "lib==2.5; python_version>='3.10'"), "met"),
        (for_pythons(">=3.10", "lib==2.5", "lib==1; python_version<'3.7'"), "met"),
        (for_pythons(">=3.9", "lib==2.5; python_version>='3.10'"), "unmet"),
        (for_pythons(">=3.6", "lib==2.5; python_version>='3.8'"), "unmet"),
        (for_pythons(">3.9.1", "lib==2.5; python_full_version>='3.9.5'"), "unmet"),
        (for_pythons("soon", "lib==2.5; python_version>='3.10'"), "unmet"),
        ({"setup.py": "raise SystemExit"}, "unknown"),
    ],
)
def test_requires(world, files, expected):
    assert verdict(world, "requires:lib>=2,<3", files) == expected
