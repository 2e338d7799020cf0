import re

from harness import BASE_LEDGER, HOSTILE, LEDGER, Page, series
from markdown_it import MarkdownIt

APP = "src/app.py"


def test_markdown_is_inert_and_fits(world):
    repo = world.fork()
    files = {f"{n} {HOSTILE}\n# x".replace("/", ""): "x" for n in range(300)}
    entries = "".join(f"add x{n} permanent {HOSTILE * 9}\n" for n in range(300))
    repo.commit(
        files
        | {LEDGER: BASE_LEDGER + entries}
        | series(p=HOSTILE.encode() + b"\n" + world.diff({APP: HOSTILE}))
    )
    for command in (["review", "HEAD^"], ["report"]):
        text = repo.fork(*command, "--format", "markdown", code=1).out
        page = Page(MarkdownIt().render(text))
        assert len(text.encode()) < 65_536
        assert page.tags.isdisjoint({"a", "img", "em"})
        assert not re.search(r"@|#\d|GH-|www|:smile", page.prose)
        assert "more" in page.prose


def test_annotations_are_escaped(world, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    repo = world.fork({"a,b:c%\n::error::x": ""}, "del gone permanent stale\n")
    error, warning, *rest = repo.fork("check", "--format", "github", code=1).out.splitlines()
    assert error.startswith("::error file=a%2Cb%3Ac%25%0A%3A%3Aerror%3A%3Ax,title=undeclared-add::")
    assert warning.startswith(f"::warning file={LEDGER},line=2,title=stale-entry::")
    assert not any(line.startswith("::") for line in rest)
    assert "Not aligned" in (tmp_path / "summary").read_text()
