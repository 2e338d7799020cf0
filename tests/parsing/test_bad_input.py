import pytest
from harness import BASE_LEDGER, LEDGER, LOCK, PINS, series


@pytest.mark.parametrize(
    ("path", "content", "rule", "line"),
    [
        (LEDGER, BASE_LEDGER + "broken\n", "bad-ledger", 2),
        (LEDGER, BASE_LEDGER.encode("utf-16")[:-1], "bad-encoding", 1),
        (LEDGER, BASE_LEDGER.encode("utf-16") + b"\xe9", "bad-encoding", 1),
        (LOCK, "tag: v1.0.0\ncommit: abc1234\n", "bad-lock", 2),
        (PINS, "lib:\n  spec: ''\n  reason: r\n  until: x\n", "bad-pins", 2),
        ("fork/patches/series", "# ours\n../outside.patch\n", "bad-series", 2),
    ],
)
def test_a_file_that_does_not_parse_is_named_with_its_line(world, path, content, rule, line):
    [finding] = world.fork({path: content}).refuses("check", code=2).json["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == (rule, path, line)


def test_a_patch_that_is_cut_short(world):
    repo = world.fork(series(one="Until: pr:1\n\n--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n-a\n"))
    assert repo.refuses("check", code=2).found() == [("bad-patch", "fork/patches/one.patch")]
