"""Upstream's next two releases each fix a vulnerability."""

import json

from harness import World

SESSION = "def save(response):\n    {}\n    return response\n"


def build(folder, serve, monkeypatch):
    world = World(folder, {"session.py": SESSION.format("set_cookie()"), "json.py": "loads()\n"})
    repo = world.fork(config="  package: pkg:pypi/widget\n")
    faults = {
        "A cache may hand one user's session to another": {
            "session.py": SESSION.format("set_cookie(vary=True)")
        },
        "Deep JSON exhausts memory": {"json.py": "loads(depth=100)\n"},
    }
    (folder / "osv").mkdir()
    for number, (summary, files) in enumerate(faults.items(), 1):
        fix = world.release(files, f"v1.0.{number}", "Fix it")
        events = [{"introduced": "0"}, {"fixed": f"1.0.{number}"}]
        package = {"name": "widget", "ecosystem": "PyPI"}
        record = {
            "id": f"CVE-2030-000{number}",
            "summary": summary,
            "affected": [{"package": package, "ranges": [{"type": "ECOSYSTEM", "events": events}]}],
            "references": [{"type": "FIX", "url": f"https://example.org/commit/{fix}"}],
        }
        (folder / f"osv/{number}.json").write_text(json.dumps(record))
    return repo, {}
