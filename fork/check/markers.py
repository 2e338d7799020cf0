"""Conflict markers that the fork has brought into one of upstream's files, or into a patch's."""

from collections.abc import Iterator

from fork.findings import Finding, Rule
from fork.git.building import sizes_of
from fork.git.merging import marker_lines
from fork.parsing.schema import scalar
from fork.paths import Edits
from fork.patterns import Pattern, matches_any
from fork.tree import Fork, is_searchable

MAX_BYTES = 16 << 20  # nobody resolves a larger file by hand


def conflict_markers(fork: Fork, patched: Edits) -> Iterator[Finding]:
    owned = {p: x for p, x in fork.build({}).laid_over.items() if fork.shipped.get(p, x) != x}
    files = {
        path: item
        for path, item in sorted({**patched, **owned}.items())
        if item and item.is_file and not matches_any(fork.config.allow_markers, path)
    }
    sizes, read = sizes_of(fork.repo, set(files.values())), fork.repo.objects.read
    for path, item in files.items():
        content = read(item.oid) if sizes.get(item, 0) <= MAX_BYTES else b""
        if not (is_searchable(content) and (found := marker_lines(content))):
            continue
        upstream = fork.view.get(path)
        theirs = (
            list(marker_lines(read(upstream.oid)).values()) if upstream and upstream.is_file else []
        )
        if len(found) > len(theirs):
            line = next((n for n, text in found.items() if text not in theirs), min(found))
            hint = (
                "Finish the merge there. If the file needs such lines, add "
                f"`allow_markers: [{scalar(str(Pattern(path)))}]` to {fork.places.config}."
            )
            by = "" if path in owned else ", from a patch"
            yield Rule.CONFLICT_MARKERS.error(f"holds conflict markers{by}", hint, path, line)
