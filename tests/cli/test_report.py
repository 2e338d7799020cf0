import re

from harness import HOSTILE, Page, numbered, series

APP = "src/app.py"


def test_entries_share_a_card_and_what_is_due_or_large_leads(world):
    files = {f"small{n}": "x\n" for n in range(40)} | {"big": numbered("big", 99), "old": "x\n"}
    ledger = "".join(f"add small{n} permanent branding\n" for n in range(40))
    repo = world.fork(files, ledger + "add big permanent engine\nadd old until:release:1 shim\n")
    html = repo.fork("report", "--format", "html").out
    cards = re.findall(r'(?s)class="card" id="([\w-]+)".*?<b>(.*?)</b>', html)
    assert [title for _, title in cards] == ["shim", "engine", "branding", "the overlay"]
    assert html.index("shim") < html.index("engine") < html.index("branding")
    assert set(re.findall(r'href="#(add-\d+)"', html)) == {anchor for anchor, _ in cards[:-1]}
    sizes = {x["path"]: x["added"] for g in repo.ask("report").json["groups"] for x in g["files"]}
    listed = repo.git("diff", "--numstat", "HEAD^", "--", ":!fork").splitlines()
    assert sizes == {path: int(added) for added, _, path in map(str.split, listed)}


def test_the_report_is_one_inert_page(world):
    patch = b"Until: release:3\n<script>\n" + world.diff({APP: numbered("app", l3=HOSTILE)})
    repo = world.fork(series(one=patch) | {"<b>": HOSTILE}, f"add <b> permanent {HOSTILE}\n")
    world.release({"x": "x"})
    repo.fork("sync", "v2.0.0")
    repo.fork("report", "--format", "html", "-o", "../page.html")
    html = (world.folder / "page.html").read_text()
    assert Page(html).tags.isdisjoint({"script", "img", "link"})
    assert "&lt;b&gt;" in html
    assert all(
        words in Page(html).prose for words in (HOSTILE, "until release:3", "unmet", "0 days old")
    )
    assert [sample["label"] for sample in repo.ask("report").json["history"]] == [
        "v1.0.0",
        "v2.0.0",
    ]
