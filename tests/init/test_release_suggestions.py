from harness import CONFIG, Repo


def test_what_init_suggests_works_for_two_releases(world):
    repo = world.upstream.clone("plain", "--no-tags")
    files = {
        "ops/Dockerfile": "FROM app:v1.0.0\nRUN pip install lib==5.1\n",
        "ops/v1.0.0/run.sh": "get https://x.org/v1.0.0/app-1.0.0.tgz\n",
    }
    repo.commit(files)
    notes = repo.ask("init", "--upstream", world.upstream.path).json["findings"]
    details = {each["rule"]: each["detail"] for each in notes}
    assert details["suggest-pins"] == "ops/Dockerfile:2 lib==5.1"
    assert "1.0.0" not in details["suggest-versions"] + details["suggest-carry"]
    repo.append(CONFIG, f"{details['suggest-versions']}\n{details['suggest-carry']}\n")
    for tag in ("v2.0.0", "v3.0.0"):
        world.release({"x": tag}, tag)
        repo.fork("sync", tag)
    assert repo.read("ops/v3.0.0/run.sh") == "get https://x.org/v3.0.0/app-3.0.0.tgz\n"
    assert repo.read("ops/Dockerfile").startswith("FROM app:v3.0.0")
    assert repo.read("ops/v1.0.0/run.sh") == files["ops/v1.0.0/run.sh"]


def test_a_number_that_is_equal_by_chance_is_not_suggested(world):
    files = {
        "go.sum": "upstream v1.0.0 h1:x\n",
        "go.mod": "require other v1.0.0\n",
        "NEWS.rst": "upstream 1.0.0\n",
        "notes.txt": "upstream moved to 1.0.0\nother moved to 7.1.0\n",
        "vendor.txt": "upstream==1.0.0\n",
    }
    repo = Repo.create(world.folder / "user")
    repo.commit(files)
    result = repo.ask("init", "--upstream", world.upstream.path, "--external", "--base", "v1.0.0")
    [note] = result.json["findings"]
    assert note["detail"].count("file:") == note["detail"].count("vendor.txt") == 1

    repo.append(CONFIG, note["detail"] + "\n")
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    assert "vendor.txt" in [each["path"] for each in repo.ask("review", "HEAD^").json["files"]]
    repo.append(CONFIG, "      - {file: notes.txt, match: 'to {version}'}\n")
    repo.append("notes.txt", "to 8.0.0\nto 9.0.0\n")
    assert "too broad" in repo.fork("check", code=1).out
