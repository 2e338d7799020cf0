"""Finds the generated files that a `rewrite` rule newly reaches.

Such a file may hold a text behind its length, or beside its checksum, and a rule mends neither."""

import re
from collections.abc import Mapping

from fork.findings import Finding, Rule
from fork.git.index import with_attribute
from fork.git.trees import Tree
from fork.ledger.format import DEL, OWN
from fork.parsing.schema import scalar
from fork.patterns import Pattern
from fork.plan import Upgrade
from fork.upstream.view import make_view

# What comes before the code. Further down, a generator's own source has the marker too.
_HEADER = re.compile(
    rb"""(?sx)(?:\xef\xbb\xbf)?(?:
        \s+ | /\*.*?\*/ | <!--.*?--> | \"{3}.*?\"{3} | '{3}.*?'{3}
        | (?://|\#|--|;|%|<\?|package\ |syntax\ |['"]use\ )[^\n]*
    )*+"""
)
_MARKER = re.compile(
    rb"""(?mx) @generated\b | <auto-?generated | \bmade\ by\ GNU\ Bison
    | ^[^\w\n]*+(?:[A-Z]+:\ )?(?:
        GENERATED\b | Generated\ (?:by|from|with|using|via|automatically|code|file|protocol)\b
        | (?i:code\ generated\b | (?:auto|automatically|machine)[-\ ]?generated\b)
        | (?i:this\ (?:\w+\ ){1,2}(?:is|was|has\ been)\ (?:an?\ )?(?:\w+[-\ ]|auto)?generated\b)
        | (?i:this\ is\ an?\ (?:\w+[-\ ]|auto)?generated\b)
    )
    | (?i:generated.{0,200}do\ not\ (?:edit|modify) | do\ not\ (?:edit|modify).{0,200}generated)"""
)
_ANNOTATION = re.compile(rb"\n@(?:\w+\.)*(?:Grpc)?Generated\b")  # of a whole Java class


def newly_rewritten(upgrade: Upgrade) -> list[Finding]:
    """Leaves out those that a rule changed at the old base, if they were marked then too."""
    upstream, config, build = upgrade.old.upstream, upgrade.config, upgrade.build
    old_tree, new_tree = upstream.tree(upgrade.old.base), upstream.tree(upgrade.new)
    # A pull request may change the rules too.
    is_same = (config.rewrites, config.places) == (upstream.config.rewrites, upstream.places)
    view = upstream.view_at(upgrade.new.commit) if is_same else make_view(new_tree, config)

    def is_built(path: str) -> bool:
        kind = build.kind_of(path)
        is_replaced = kind == OWN and build.owned.get(path) != view.tree.get(path)
        return not (kind == DEL or is_replaced or config.is_regenerated(path))

    now = _generated(new_tree, {p: origin for p, origin in view.origins.items() if is_built(p)})
    earlier = upstream.view_at(upgrade.old.base.commit).origins
    before = _generated(old_tree, {path: earlier[path] for path in now & earlier.keys()})
    return [_finding(path, config.places.config) for path in sorted(now - before)]


def is_marked(content: bytes) -> bool:
    header = _HEADER.match(content)
    return bool((header and _MARKER.search(header[0])) or _ANNOTATION.search(content))


def _finding(path: str, config: str) -> Finding:
    message = "is generated, and a `rewrite` rule would change it, which can corrupt encoded data"
    hint = (
        f"In {config}, give the rule `except: [{scalar(str(Pattern(path)))}]`, or have a "
        "`regenerate` rule make the file. Waive this if it holds that text only as plain code."
    )
    return Rule.REWRITE_GENERATED.error(message, hint, path).named(path)


def _generated(tree: Tree, origins: Mapping[str, str]) -> set[str]:
    """Of these paths of the view, by their files in upstream's tree."""
    marked = with_attribute(tree, origins.values(), "linguist-generated")
    return {p for p, x in origins.items() if x in marked or is_marked(tree.read(x) or b"")}
