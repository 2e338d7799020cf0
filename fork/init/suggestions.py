"""Better ways to keep some of the fork's modified files."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from fork.init.existing import ExistingFork
from fork.init.splitting import DERIVED, REPLACED
from fork.init.substitution import common_substitution
from fork.model.document import scalar
from fork.model.findings import Finding, Rule
from fork.model.patterns import Pattern
from fork.model.wording import count, shell_word

_VENDOR = "vendor/**"


def suggest_for_patches(found: ExistingFork, buckets: int) -> Iterator[Finding]:
    if buckets and not found.edits:
        message = (
            f"{count(buckets, 'patch holds', 'patches hold')} edits by folder, not by purpose, "
            "and every pull request that touches those files must refresh them"
        )
        hint = "To declare the files instead, remove what was written, and add `--edits ledger`."
        yield Rule.SUGGEST_EDITS.note(message, hint)
    declaring = "`fork ledger add own PATH --reason WHY` and `fork patches drop NAME PATH`"
    for path in filter(REPLACED.match, found.modified):
        message = "may be better kept as the fork's own file than as a patch"
        yield Rule.SUGGEST_OWN.note(message, f"If so, run {declaring}.", path)
    for paths, rule in _regenerate_rules(found):
        message = f"a command derives {', '.join(paths)}, so a patch of them will often conflict"
        hint = (
            "Move each to the ledger with `fork ledger declare PATH --reason WHY`, and add to the "
            f"config: {rule}"
        )
        yield Rule.SUGGEST_REGENERATE.note(message, hint + _on_vendor(found, paths))


def suggest_for_edits(found: ExistingFork) -> Iterator[Finding]:
    for paths, rule in _regenerate_rules(found):
        message = f"a command derives {', '.join(paths)}, and a sync can run it"
        hint = f"Add to the config: {rule}{_on_vendor(found, paths)}"
        yield Rule.SUGGEST_REGENERATE.note(message, hint)


def suggest_shape(found: ExistingFork) -> Iterator[Finding]:
    again = "remove what was written, and run this again"
    for places, patches, fits in found.unused_series:
        doubt = (
            "as another folder does" if fits else f"but not as {found.base.name} and the tree are"
        )
        message = f"holds {count(patches, 'patch', 'patches')} to upstream's files, {doubt}"
        hint = f"If it is the series, {again} with --patch-folder {shell_word(places.patches)}"
        yield Rule.SUGGEST_PATCH_FOLDER.note(message, hint, places.patches)
    if best := common_substitution(found.repo, found.modified):
        files = ", ".join(map(scalar, _patterns_for(best.paths)))
        rule = f"{{files: [{files}], find: {scalar(best.find)}, replace: {scalar(best.replace)}}}"
        message = (
            f"replacing {best.find} with {best.replace} explains {best.explained:,} of the "
            f"{len(found.modified):,} modified files"
        )
        hint = (
            f"A rule would also reach the files that upstream adds. Put `rewrite: [{rule}]` under "
            f"`upstream` in {found.places.config}, remove the ledger and any patches that were "
            "written, and run this again."
        )
        yield Rule.SUGGEST_REWRITE.note(message, hint)


def _patterns_for(paths: list[str]) -> list[str]:
    """A glob for each suffix that several have. Rules reach only upstream's files anyway."""
    suffixes = Counter(PurePosixPath(path).suffix for path in paths)
    globs = [f"**/*{suffix}" for suffix, times in suffixes.items() if suffix and times > 1]
    singly = [p for p in paths if f"**/*{PurePosixPath(p).suffix}" not in globs]
    return globs + [str(Pattern(path)) for path in singly[:20]]


def _regenerate_rules(found: ExistingFork) -> Iterator[tuple[list[str], str]]:
    if not found.places.take.is_whole:  # the manifests at the root are then not upstream's
        return
    # Whoever made it, Go refuses to build with a vendor folder that lags behind go.mod.
    vendored = ["vendor/modules.txt"] if found.tree.get("vendor/modules.txt") else []
    for command, pattern in DERIVED.items():
        derived = [*filter(pattern.match, [*found.modified, *vendored])]
        paths = sorted({_VENDOR if path.startswith("vendor/") else path for path in derived})
        if paths:
            run = f"{command} && go mod vendor" if _VENDOR in paths else command
            listed = ", ".join(map(scalar, paths))
            yield paths, f"regenerate: [{{paths: [{listed}], run: {scalar(run)}}}]"


def _on_vendor(found: ExistingFork, paths: list[str]) -> str:
    if _VENDOR in paths and found.view.has_folder("vendor"):
        return f" The command adds and removes files, so declare `own {_VENDOR}`."
    return ""
