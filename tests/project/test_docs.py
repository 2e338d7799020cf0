import os
import re
import sys
from pathlib import Path

from harness import FORK, ROOT

from fork.capabilities import all_rules
from fork.config import parse_config
from fork.gate import PROBES
from fork.paths import Places

PAGES = [ROOT / "README.md", ROOT / "FORK.md", *(ROOT / "docs").rglob("*.md")]
WITH_THE_TOOL = {"PATH": f"{Path(FORK).parent}:{os.environ['PATH']}"}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def test_each_rule_has_its_heading():
    headings = re.findall(r"(?m)^### (\S+)$", (ROOT / "docs/reference/rules.md").read_text())
    assert sorted(headings) == sorted(all_rules())


def test_the_command_reference_is_current(world):
    printed = world.upstream.spawn(ROOT / "scripts/command_reference.py", program=sys.executable)
    assert printed.out == (ROOT / "docs/reference/commands.md").read_text()


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
    assert {page.name for page in PAGES[1:]} <= {
        Path(link).name for page, link in links if page == PAGES[0]
    }


def test_links_name_real_headings():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)$", page.read_text())
        return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}

    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text()):
            assert anchor in anchors(page.parent / file if file else page), page


def test_the_config_example_parses():
    assert parse_config(blocks("docs/reference/files.md", "yaml")[0].encode(), Places())[PROBES]


def test_the_quick_start(world):
    repo = world.upstream.clone("plain", "--no-tags")
    repo.commit({"ours.md": "ours"})
    world.release({"x": "x"})
    [script] = [block for block in blocks("README.md", "sh") if "fork init" in block]
    script = re.sub(r"https://\S+", str(world.upstream.path), script)
    result = repo.spawn("-e", "-c", script, program="bash", env=WITH_THE_TOOL)
    assert result.code == 0, result.text
    world.assert_exact(repo, "v2.0.0", owned=["ours.md", "FORK.md"])


def test_the_proof_by_plain_git(repo):
    repo.fork("sync", "v2.0.0")
    result = repo.spawn("-e", "-c", blocks("docs/safety.md", "sh")[0], program="bash")
    assert {line.split("\t")[1] for line in result.out.splitlines()} == {
        p for p in repo.tree() if p.startswith("fork/")
    }


def test_the_demo(world):
    result = world.upstream.spawn(ROOT / "scripts/demo-story.sh", program="bash", env=WITH_THE_TOOL)
    assert result.code == 0, result.text
    for words in (
        "+ENV SKIP_KERNEL_CHECK=1",
        "cron 0 3",
        "Pins retired",
        "error[modified-upstream]",
    ):
        assert words in result.out
    without_ids = re.compile(r"\b[0-9a-f]{7,}\b")
    shown = without_ids.sub("", blocks("README.md", "console")[0])
    assert shown in without_ids.sub("", result.out)
