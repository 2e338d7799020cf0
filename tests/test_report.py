from harness import HOSTILE, Page, numbered, series

APP = "src/app.py"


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
