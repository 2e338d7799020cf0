import pytest

from fork.findings import BadInput
from fork.patches.format.patch import Patch
from fork.paths import Places

DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
HOME = "https://github.com/up/stream"
ELSEWHERE = "https://gitlab.com/up/stream/-/merge_requests/7"


@pytest.mark.parametrize(
    ("header", "criteria"),
    [
        ("Until: pr:1,release:2.0\nUpstream-PR: 9", ["pr:1", "release:2.0"]),
        ("Upstream-Merge: abc1234def\nUpstream-PR: #9", ["commit:abc1234def"]),
        ("# Upstream PR: https://github.com/up/stream/pull/47953", ["pr:47953"]),
        (
            "# Upstream PR: https://github.com/other/project/pull/5",
            ["pr:5@https://github.com/other/project"],
        ),
        ("Applied-Upstream: 1.2, commit:abc1234", ["commit:abc1234"]),
        ("Applied-Upstream: 1.2", ["release:1.2"]),
        ("Origin: backport, https://example.org/commit/?id=abc1234", ["commit:abc1234"]),
        ("Origin: vendor, https://example.org/commit/abc1234", []),
        (
            "Upstream-Status: Backport [https://github.com/up/stream/commit/abc1234]",
            ["commit:abc1234"],
        ),
        ("Upstream-Status: Pending", []),
        (f"Upstream: {HOME}/commit/abc1234", ["commit:abc1234"]),
        (f"Upstream:\n{HOME}/pull/7", ["pr:7"]),
        (f"Upstream: Backported from {HOME}/commit/abc1234.patch", ["commit:abc1234"]),
        (f"Upstream: {HOME}/pull/7\nUpstream: {HOME}/pull/8", ["pr:7", "pr:8"]),
        ("Upstream: https://github.com/a/b/pull/7", ["pr:7@https://github.com/a/b"]),
        (f"Upstream: {ELSEWHERE}", ["pr:7@https://gitlab.com/up/stream"]),
        (f"Upstream: {HOME}/pull/7 (rejected)", []),
        (f"Upstream: N/A, the file went in {HOME}/commit/abc1234", []),
        (f"Upstream: {HOME}/issues/7", []),
        (f"Upstream: {HOME}/pull/7#issuecomment-4062904581", []),
        ("Upstream: 20240101", []),
        ("Upstream-Status: Backport [github.com/a/b/pull/7]", ["Backport [github.com/a/b/pull/7]"]),
        ("Upstream-Status: Backport [github.com/up/stream/pull/7]", ["pr:7"]),
        ("Upstream: https://bugs.example.org/show_bug.cgi?id=3392771", []),
        (f"Upstream-Status: Submitted [{HOME}/pull/7]", ["pr:7"]),
        ("Upstream-Status: Submitted [see #7]", []),
        ("Upstream-Status: Backport [for bug #7]", []),
        (f"Upstream-Status: Backport\n[{HOME}/commit/abc1234]", ["commit:abc1234"]),
        (f"# Upstream-Status: Backport\n#  {HOME}/pull/7", ["pr:7"]),
        (f"Upstream-Status: Backport\nBug: {HOME}/pull/7", []),
        (f"Upstream-Status: Inappropriate [{HOME}/pull/7]", []),
        (f"Forwarded: {HOME}/pull/7", ["pr:7"]),
        ("Forwarded: not-needed", []),
        (f"Origin: upstream,\n {HOME}/commit/abc1234", ["commit:abc1234"]),
        (f"Origin:\n backport, {HOME}/commit/abc1234", ["commit:abc1234"]),
        ("Origin: upstream, https://example.org/attachment.cgi?id=7654321", []),
        ("Origin: upstream, https://example.org/attachment.cgi?id=7654321&action=diff", []),
        (
            "Origin: upstream, https://x.org/cgit.cgi/commit/?h=abcdef0&id=7654321",
            ["commit:7654321"],
        ),
        ("Origin: upstream, https://x.org/?p=x.git;a=commitdiff;h=abc1234", ["commit:abc1234"]),
        ("Fix\n\n(cherry picked from commit abc1234)", ["commit:abc1234"]),
    ],
)
def test_criteria_from_headers(header, criteria):
    patch = Patch("p", f"{header}\n\n{DIFF}".encode(), Places())
    assert list(map(str, patch.criteria("https://github.com/up/stream.git"))) == criteria


@pytest.mark.parametrize(
    "rest", ["+more\n", "Binary files a/y and b/y differ\n", "*** y\n--- y\n" + "*" * 15 + "\n"]
)
def test_no_part_of_a_patch_is_ignored(rest):
    with pytest.raises(BadInput, match="outside any unified diff"):
        Patch("p", (DIFF + rest).encode(), Places())
