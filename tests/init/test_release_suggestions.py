from harness import CONFIG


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
