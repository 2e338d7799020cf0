"""Random upstreams, forks and ledgers, against an oracle that shares no code with the product."""

import tempfile

from conftest import EXAMPLES
from harness import LEDGER, LOCK, Link, Program, World
from hypothesis import event, given, settings
from hypothesis import strategies as st
from oracle import expected_tree, matches, without_clashes

names = st.sampled_from(["a", "b", "ab", "c.md", "d e", "é", "[a]"])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
contents = st.sampled_from(["1", "2", Program("3"), Link("a")])
segments = st.sampled_from(["a", "b", "*", "**", "?", "a*", "*.md", "d?e", "[a]"])
patterns = st.lists(segments, min_size=1, max_size=3).map("/".join)


trees = st.dictionaries(paths, contents, max_size=7).map(without_clashes)


def replace_tree(repo, old, new, **options):
    return repo.commit(dict.fromkeys(old.keys() - new.keys()) | new, **options)


@settings(max_examples=EXAMPLES or 10)
@given(
    trees,
    trees,
    trees,
    st.dictionaries(patterns, st.sampled_from(["del", "del", "keep"]), max_size=3),
    st.booleans(),
    st.data(),
)
def test_sync_check_and_undo(tmp_path, old, changes, ours, rules, is_on_a_branch, data):
    old |= {"anchor": "0"}
    ours = {
        p: c
        for p, c in ours.items()
        if p not in old and without_clashes(old | {p: c}) == old | {p: c}
    }
    kept = data.draw(st.sets(st.sampled_from(sorted(old)))) | {"anchor"}
    new = without_clashes({path: old[path] for path in kept} | changes)
    entries = [("add", path.replace(" ", "?")) for path in ours]
    entries += [(kind, glob) for glob, kind in rules.items() if ("add", glob) not in entries]

    with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
        world = World(folder, old)
        start = expected_tree(old, entries, ours)
        ledger = "".join(f"{kind} {glob} permanent why\n" for kind, glob in entries)
        repo = world.fork(dict.fromkeys(old.keys() - start.keys()) | ours, ledger)
        if is_on_a_branch:
            world.upstream.git("checkout", "-q", "--orphan", "rewritten")
        replace_tree(world.upstream, old, new, tag="v2.0.0")
        before, wanted = repo.state(), expected_tree(new, entries, ours)
        repo.fork("check")

        same = {p for p in ours if p in new and (ours[p], type(ours[p])) == (new[p], type(new[p]))}
        same -= {path for path in same if rules.get(path) == "del" and ("del", path) in entries}
        if (ours.keys() - same) & new.keys() or without_clashes(wanted) != wanted:
            event("refused")
            repo.refuses("sync", "v2.0.0")
            return
        old_tree = repo.tree()
        repo.fork("sync", "v2.0.0")
        sources = world.upstream.tree() | {path: old_tree[path] for path in ours}
        synced = {path: item for path, item in repo.tree().items() if not path.startswith("fork/")}
        assert synced == {path: sources[path] for path in wanted}
        assert repo.is_clean()
        assert (repo.tree()[LEDGER] == old_tree[LEDGER]) != bool(same)
        assert world.upstream.head in repo.read(LOCK)

        undeclared = [
            path
            for path in [*new, "stranger"]
            if not any(k == "add" and matches(g, path) for k, g in entries)
        ]
        path = data.draw(st.sampled_from(sorted(undeclared)))
        blob = repo.git("hash-object", "-w", "--stdin", stdin=b"planted")
        mode, _, oid = synced.get(path, f"0 blob {blob}").split()
        plant = data.draw(
            st.sampled_from(
                [
                    f"100644 {blob}",
                    f"160000 {oid}",
                    f"{'100755' if mode != '100755' else '120000'} {oid}",
                    *[f"0 {oid}"] * (path in synced),
                ]
            )
        )
        repo.git("update-index", "-z", "--index-info", stdin=f"{plant}\t{path}\0".encode())
        assert path in [found for _, found in repo.ask("check", "--staged", code=1).found()]
        repo.git("read-tree", "HEAD")

        repo.fork("undo")
        assert repo.state() == before
