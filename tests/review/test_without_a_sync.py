"""What a sync would stop for, in a pull request that keeps the base."""

from harness import CONFIG


def test_a_value_moves_without_its_hash(world):
    config = "versions: {app: {value: '3.1', sites: [{file: fork/a, match: 'app:{value}'}]}}"
    repo = world.fork({"fork/a": f"app:3.1@sha256:{'a1' * 32}"}, config=config)
    repo.fork("versions", "set", "app", "3.2", "--waive", "version-hash-stale")
    repo.commit()
    assert repo.ask("review", "HEAD~").found("warning") == [("version-hash-stale", "fork/a")]


def test_a_new_rule_reaches_a_generated_file(world):
    world.release({"a.go": "// @generated\ntheirs"}, "v1.1.0")
    repo = world.fork(tag="v1.1.0")
    rule = "  rewrite: [{files: a.go, find: theirs, replace: ours}]\n"
    repo.commit({CONFIG: repo.read(CONFIG) + rule, "a.go": "// @generated\nours"})
    assert repo.ask("review", "HEAD~").found("warning") == [("rewrite-generated", "a.go")]
