"""Random upstreams in each shape, against an oracle that shares no code with the product."""

import json
import tempfile

from conftest import EXAMPLES
from harness import CONFIG, LEDGER, LOCK, Link, Program, Repo, World
from hypothesis import event, given, settings
from hypothesis import strategies as st
from oracle import expected_tree, expected_view, without_clashes

names = st.sampled_from(["a", "b", "c.md", "d e"])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
contents = st.sampled_from(["old 1", "old old\n", "2", Program("old"), Link("old"), "\0old"])
trees = st.dictionaries(paths, contents, max_size=6).map(without_clashes)
ANCHORS = {"src/anchor": "old anchor", "LICENSE": "free"}
takes = st.sampled_from(
    [{}, {"./": "v/x/"}, {"src/": "a/b/"}, {"src/": "v/", "LICENSE": "v/LICENSE"}, {"src/": "./"}]
)
rewrites = st.sampled_from(
    [[], [("**", "old", "new")], [("**", "old", "x"), ("**/anchor", "x", "y")]]
)


def as_files(repo, revision="HEAD"):
    """As the harness writes them, so with their kinds."""
    kinds = {"100644": str, "100755": Program, "120000": Link}
    return {
        path: (kinds[facts[:6]], repo.git("cat-file", "blob", facts.split()[2]))
        for path, facts in repo.tree(revision).items()
        if not path.startswith("fork/")
    }


@settings(max_examples=EXAMPLES or 10)
@given(
    trees, trees, trees, takes, rewrites, st.sampled_from(["merge", "merge", "external"]), st.data()
)
def test_sync_check_and_undo(tmp_path, old, new, own, take, rules, layout, data):
    old, new = ({f"src/{path}": x for path, x in side.items()} | ANCHORS for side in (old, new))
    take = {} if layout == "external" else take
    views = [
        {} if layout == "external" else expected_view(side, take, rules) for side in (old, new)
    ]
    places = [place.removeprefix("./") for place in take.values()] or [""]

    def is_free(path):
        return layout == "external" or not any(path.startswith(p) or path == p for p in places)

    own = {
        p: x
        for p, x in own.items()
        if is_free(p) and not any(v.startswith(p + "/") for v in views[0])
    }
    entries = [] if layout == "external" else [("del", "**/c.md")]
    start, wanted = (expected_tree(view, entries, own) for view in views)
    upstream = {"rewrite": [dict(zip(("files", "find", "replace"), x, strict=True)) for x in rules]}

    with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
        world = World(folder, old)
        upstream |= {"url": str(world.upstream.path)} | ({"take": take} if take else {})
        entries += [] if is_free("fork/x") else [("add", "fork/**")]
        repo = Repo.create(f"{folder}/downstream")
        tool = {
            CONFIG: json.dumps({"upstream": upstream, "layout": layout}),
            LEDGER: "".join(f"{kind} {glob} permanent why\n" for kind, glob in entries),
            LOCK: f"tag: v1.0.0\ncommit: {world.upstream.head}\n",
        }
        repo.commit(start | tool)
        world.release(dict.fromkeys(old.keys() - new.keys()) | new)
        before = repo.state()
        repo.fork("sync", "v2.0.0")
        assert as_files(repo) == {p: (type(x), x.removesuffix("\n")) for p, x in wanted.items()}
        assert repo.is_clean()

        path = data.draw(st.sampled_from(sorted({*wanted, "stranger", "v/x/stranger"})))
        event(f"free: {is_free(path)}")
        blob = repo.git("hash-object", "-w", "--stdin", stdin=b"planted")
        repo.git("update-index", "-z", "--index-info", stdin=f"100644 {blob}\t{path}\0".encode())
        found = repo.ask("check", "--staged", code=0 if is_free(path) else 1).found()
        assert [each for _, each in found] == ([] if is_free(path) else [path])
        repo.git("read-tree", "HEAD")
        repo.fork("undo")
        assert repo.state() == before
