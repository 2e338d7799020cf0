"""Whose a patch is follows from the configs and the series, whatever files there are."""

import pytest
from harness import Repo, numbered

A, B = "fork/upstreams/a/config.yaml", "fork/upstreams/b/config.yaml"
OURS = numbered("app", l10="ours")


def patch_to(path):
    return (
        f"Until: pr:1\n\n--- a/{path}\n+++ b/{path}\n@@ -9,3 +9,3 @@\n"
        " app line 9\n-app line 10\n+ours\n app line 11\n"
    )


def sharing(world, config="", **takes):
    repo = Repo.create(world.folder / "downstream")
    repo.commit({"README.md": "ours\n"})
    for name, take in takes.items():
        repo.fork("-u", name, "init", "--upstream", world.upstream.path, "--take", take)
        repo.append(f"fork/upstreams/{name}/config.yaml", f"patch_folder: patches\n{config}")
    return repo


def listed(repo, name):
    return [each["name"] for each in repo.ask("-u", name, "patches").json["patches"]]


@pytest.mark.parametrize("own", [{}, {"src/app.py": "the application's\n"}])
def test_a_file_of_the_applications_changes_nothing(world, own):
    repo = sharing(world, a="src/:va/")
    repo.commit({"patches/one.patch": patch_to("src/app.py")} | own)
    repo.fork("check", "--strict")
    repo.fork("export", out := world.folder / "out", "--with-fork-files")
    assert (out / "va/app.py").read_text() == OURS


def test_a_place_in_the_paths_settles_it_and_upstreams_paths_do_not(world):
    repo = sharing(world, a="src/:va/", b="./:vb/")
    repo.commit({"patches/a.patch": patch_to("va/app.py")})
    repo.commit({"patches/b.patch": patch_to("vb/src/app.py")})
    assert (listed(repo, "a"), listed(repo, "b")) == (["a.patch"], ["b.patch"])
    repo.commit({"patches/a.patch": patch_to("src/app.py")})
    assert repo.ask("check", code=2).found() == [("patch-ambiguous", "patches/a.patch")] * 2
    repo.append(B, "patch_paths: repository\n")
    assert (listed(repo, "a"), listed(repo, "b")) == (["a.patch"], ["b.patch"])


def test_two_styles_under_a_take_of_the_root_need_a_word(world):
    repo = sharing(world, a="./:va/")
    files = {"patches/a.patch": patch_to("va/src/app.py"), "patches/own.patch": patch_to("own.py")}
    repo.commit(files | {"own.py": OURS})
    assert repo.ask("check", code=2).found() == [("patch-ambiguous", "patches/own.patch")]
    repo.append(A, "patch_paths: repository\n")
    assert repo.ask("check", "--strict").json["counts"]["patches"] == 1


@pytest.mark.parametrize("damage", ["", "<<<<<<< a\nSubject\n=======\nOther\n>>>>>>> b\n", "@@"])
def test_a_refresh_leaves_anothers_patch_alone(world, damage):
    repo = sharing(world, "patches: applied\n", a="src/:va/", b="src/:vb/")
    repo.write({"va/lib.py": None})
    repo.fork("-u", "a", "patches", "capture", "mine", "--until", "permanent")
    repo.commit()
    repo.fork("check", "--strict")
    text = repo.read("patches/mine.patch")
    text = text.replace("-1,30", "-1,31") if damage == "@@" else damage + text
    repo.commit({"patches/mine.patch": text, "vb/app.py": OURS})
    repo.fork("-u", "b", "patches", "refresh", "--name", "next")
    assert (repo.read("patches/mine.patch"), repo.has("patches/next.patch")) == (text, True)


def test_a_refresh_does_not_delete_what_may_be_the_applications(world):
    repo = sharing(world, "patches: applied\n", a="src/:va/")
    repo.commit({"patches/own.patch": patch_to("src/own.py"), "src/own.py": OURS})
    assert repo.refuses("patches", "refresh").rules() == ["patch-ambiguous"]


def test_the_root_upstream_leaves_a_named_ones_patch_alone(world):
    repo = world.fork(ledger="add va/** permanent a\nadd patches/** permanent both\n")
    repo.fork("-u", "a", "init", "--upstream", world.upstream.path, "--take", "src/:va/")
    repo.append(A, "patch_folder: patches\npatch_paths: repository\n")
    repo.append("fork/config.yaml", "patch_folder: patches\n")
    repo.commit({"patches/a.patch": patch_to("va/app.py")})
    repo.commit({"patches/root.patch": patch_to("src/app.py")})
    repo.fork("check", "--strict")
    assert (listed(repo, "a"), listed(repo, ".")) == (["a.patch"], ["root.patch"])


def test_a_sync_does_not_drop_what_may_be_the_applications(world):
    repo = sharing(world, a="src/:va/")
    repo.commit({"patches/one.patch": patch_to("src/app.py"), "src/app.py": numbered("app")})
    world.release({"src/app.py": OURS})
    assert repo.refuses("sync", "v2.0.0").found() == [("patch-ambiguous", "patches/one.patch")]
    repo.commit({"patches/one.patch": patch_to("va/app.py")})
    repo.fork("sync", "v2.0.0")
    assert not repo.has("patches/one.patch")


@pytest.mark.parametrize("own", [{}, {"app.py": numbered("app")}])
def test_a_wrong_strip_does_not_take_a_patch_out_of_the_build(world, own):
    repo = sharing(world, a="src/:va/")
    patch = patch_to("va/app.py").replace(" a/va", " va").replace(" b/va", " va")
    repo.commit({"patches/one.patch": patch} | own)
    assert repo.ask("-u", "a", "patches").json["patches"][0]["paths"] == ["va/app.py"]
    repo.commit({"patches/series": "one.patch\n"})
    assert "with -p0 it is upstream's" in repo.fork("check", code=1).text


def test_a_patch_for_two_upstreams_is_to_be_split(world):
    repo = sharing(world, a="src/:va/", b="src/:vb/")
    repo.commit({"patches/one.patch": patch_to("va/app.py") + patch_to("vb/app.py")[13:]})
    assert "Split it" in repo.fork("check", code=2).text


def test_a_new_patch_is_spelled_so_that_it_has_one_owner(world):
    repo = sharing(world, a="src/:va/", b="src/lib.py:vb/lib.py")
    repo.commit({"patches/one.patch": patch_to("src/app.py")})
    repo.write({"va/lib.py": numbered("lib", l10="ours")})
    repo.fork("-u", "a", "patches", "capture", "two", "--until", "permanent")
    repo.commit()
    assert (listed(repo, "a"), listed(repo, "b")) == (["one.patch", "two.patch"], [])
