"""Better ways to keep some of the fork's modified files."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from fork.commands import Command
from fork.findings import Finding, Rule
from fork.git.repository import Repository
from fork.init.edits import DERIVED, REPLACED
from fork.init.existing import ExistingFork
from fork.manifests import is_lock_file
from fork.manifests.identity import identity_in
from fork.parsing.diff import split_bytes
from fork.parsing.schema import scalar
from fork.paths import Changes, decode, encode, parents
from fork.patterns import Pattern
from fork.pins import PinRule
from fork.tree import Fork
from fork.upstream.licences import in_any_release, licence_files
from fork.versions import CARRY, RELEASE, VERSIONS
from fork.versions.mentions import HISTORY, Unguarded, values_in_use, with_placeholders
from fork.versions.sites import placeholders
from fork.wording import count, normalised, shell_word, some_of

_VENDOR = "vendor/**"

MAX_SHOWN = 8
_MANIFEST = re.compile(r"(?:^|/)(?:go\.mod|package\.json|Cargo\.toml|requirements[^/]*\.txt)$")
MIN_FILES = 3
MAX_FILES = 3000
MAX_BYTES = 1 << 20
MAX_LINES_A_FILE = 20
MAX_TRIED = 5
MAX_PATTERNS = 40
_NAME = rb"[\w./@-]"


def suggest_for_patches(found: ExistingFork) -> Iterator[Finding]:
    declaring = (
        f"`{Command('ledger add own PATH --reason WHY')}` and `{Command('patches drop NAME PATH')}`"
    )
    for path in filter(REPLACED.match, found.modified):
        message = "may be better kept as the fork's own file than as a patch"
        yield Rule.SUGGEST_OWN.note(message, f"If so, run {declaring}.", path)
    for paths, rule in _regenerate_rules(found):
        message = f"a command derives {', '.join(paths)}, so a patch of them will often conflict"
        hint = (
            f"Move each to the ledger with `{Command('ledger declare PATH --reason WHY')}`, and "
            "add to the "
            f"config: {rule}"
        )
        yield Rule.SUGGEST_REGENERATE.note(message, hint + _on_vendor(found, paths))


def suggest_for_edits(found: ExistingFork) -> Iterator[Finding]:
    for paths, rule in _regenerate_rules(found):
        message = f"a command derives {', '.join(paths)}, and a sync can run it"
        hint = f"Add to the config: {rule}{_on_vendor(found, paths)}"
        yield Rule.SUGGEST_REGENERATE.note(message, hint)


def suggest_rebase(found: ExistingFork, *, has_patches: bool) -> Iterator[Finding]:
    if found.modified and found.config.history != "rebase" and found.is_a_stack:
        message = f"the fork is a stack of commits on {found.base.name}, and a sync would merge"
        way = "add `history: rebase` to the config, as `--rebase` does"
        way = "remove what was written, and add `--rebase`" if has_patches else way
        yield Rule.SUGGEST_REBASE.note(message, f"To keep it a stack, {way}.")


def suggest_licences(found: ExistingFork) -> Iterator[Finding]:
    take = found.places.take
    files = licence_files(found.upstream.tree(found.base), take)
    if found.config.layout.holds_upstream and files and not any(map(take.here, files)):
        place = take.places[0]
        folder = place.rpartition("/")[0] if found.view.get(place) else place
        pairs = [
            f"{source}:{folder or '.'}/{'' if '*' in source else source.rpartition('/')[2]}"
            for source in map(in_any_release, sorted(files)[:MAX_SHOWN])
        ]
        flags = " ".join(f"--take {shell_word(pair)}" for pair in pairs)
        message = (
            f"upstream's {some_of(sorted(files))} is not taken, and most licences ask for that"
        )
        hint = f"To take it, remove what was written, and run this again with {flags} too."
        yield Rule.SUGGEST_LICENCE.note(message, hint)


def suggest_package(found: ExistingFork) -> Iterator[Finding]:
    package = identity_in(found.upstream.tree(found.base)).package
    if package and not (found.config.archive and found.config.archive.package):
        message = "upstream is a package, whose advisories the tool can hold against the fork"
        hint = f"Add `package: {package}` under `upstream` in the config."
        yield Rule.SUGGEST_PACKAGE.note(message, hint)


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
        files = ", ".join(map(scalar, _patterns_for(found, best)))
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


def _patterns_for(found: ExistingFork, best: "Substitution") -> list[str]:
    """The widest globs that reach no file in which the fork has left that text alone."""
    suffixes = Counter(PurePosixPath(path).suffix for path in best.paths)
    shared = {suffix for suffix, times in suffixes.items() if suffix and times > 1}
    others = found.view.matching(Pattern.parse(f"**/*{suffix}") for suffix in shared)
    spared = {
        (folder, PurePosixPath(path).suffix)
        for path in others.keys() - {*best.paths, *found.deleted}
        if others[path].is_file and encode(best.find) in found.repo.objects.read(others[path].oid)
        for folder in ["", *parents(path)]
    }
    patterns = []
    for path in best.paths:
        suffix = PurePosixPath(path).suffix
        folders = (
            x for x in ["", *parents(path)] if suffix in shared and (x, suffix) not in spared
        )
        folder = next(folders, None)
        patterns.append(
            str(Pattern(path)) if folder is None else f"{folder}/**/*{suffix}".lstrip("/")
        )
    return list(dict.fromkeys(patterns))[:MAX_PATTERNS]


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


def suggest_for_releases(fork: Fork, checked: Sequence[Finding]) -> Iterator[Finding]:
    yield from _version_strings(fork)
    yield from _carried_folders(fork)
    if pins := [each for each in checked if each.rule is PinRule.UNTRACKED_PIN]:
        message = (
            f"the fork's files have {count(len(pins), 'exact pin')}, which a sync could retire"
        )
        hint = (
            "Track each that is temporary: "
            f"{Command('pins add SPEC --reason WHY --until CRITERION')}"
        )
        places = [f"{x.path}:{x.line} {x.names[0]}" for x in pins]
        yield Rule.SUGGEST_PINS.note(message, hint)._replace(detail=_some(places))


def _version_strings(fork: Fork) -> Iterator[Finding]:
    if fork.config.branch or any(each.name == RELEASE for each in fork.config[VERSIONS]):
        return
    release = next((each for each in values_in_use(fork) if each.name == RELEASE), None)
    mentions = [x for x in (release.unguarded if release else ()) if _may_follow(fork, x)]
    if release and mentions:
        mentions.sort(key=lambda each: each.path.endswith((".md", ".rst")))
        sites = [f"      {site}" for site in dict.fromkeys(each.site for each in mentions)]
        message = f"the fork's files name {release.value} on {count(len(mentions), 'line')}"
        hint = (
            f"Put those that should follow the base into {fork.places.config}, and each sync "
            f"rewrites them. After your commit, `{Command('versions')}` lists them all."
        )
        detail = f"versions:\n  release:\n    sites:\n{_some(sites)}"
        yield Rule.SUGGEST_VERSIONS.note(message, hint)._replace(detail=detail)


def _may_follow(fork: Fork, mention: Unguarded) -> bool:
    """People paste what is suggested, so a number that is equal by chance must stay out."""
    path, places = mention.path, fork.places
    is_history = HISTORY.search(path) or path.startswith(f"{places.patches}/")
    if is_history or is_lock_file(path) or places.is_declaration(path) or not mention.is_precise:
        return False
    is_among_others = fork.is_outside(path) or _MANIFEST.search(path)
    return not is_among_others or normalised(fork.upstream.name) in normalised(mention.text)


def _carried_folders(fork: Fork) -> Iterator[Finding]:
    if fork.config.branch or fork.config[CARRY]:
        return
    release, templates = placeholders(fork.config, fork.base), dict[str, None]()
    folders = sorted({folder for path in fork.owned for folder in parents(path)})
    for folder in folders:
        above, template = folder.rpartition("/")[0], with_placeholders(folder, release)
        if template != folder and with_placeholders(above, release) == above:
            templates[template] = None
    if templates:
        message = f"{count(len(templates), 'folder is', 'folders are')} named after the release"
        hint = f"Put this into {fork.places.config}, and each sync makes the next release's copy."
        detail = "carry:\n" + _some([f"  - {{path: {json.dumps(each)}}}" for each in templates])
        yield Rule.SUGGEST_CARRY.note(message, hint)._replace(detail=detail)


def _some(lines: list[str]) -> str:
    hidden = len(lines) - MAX_SHOWN
    return "\n".join([*lines[:MAX_SHOWN], *[f"# and {hidden:,} more"] * (hidden > 0)])


class Substitution(NamedTuple):
    find: str
    replace: str
    explained: int  # files that have no other change
    paths: list[str]  # in which it is made


def common_substitution(repo: Repository, modified: Changes) -> Substitution | None:
    texts: dict[str, tuple[bytes, bytes]] = {}
    for path, change in list(modified.items())[:MAX_FILES]:
        if all(
            x and x.is_file and (i := repo.objects.info(x.oid)) and i.size <= MAX_BYTES
            for x in change
        ):
            old, new = (repo.objects.read(item.oid) for item in change if item)
            texts |= {path: (old, new)} if b"\0" not in old + new else {}
    seen, endings = Counter[tuple[bytes, bytes]](), dict[tuple[bytes, bytes], list[bytes]]()
    for old, new in texts.values():
        found = list(_replacements(old, new))
        seen.update({pair for pair, _ in found})
        for pair, ending in found:
            endings.setdefault(pair, []).append(ending)
    best = None
    for pair, _ in seen.most_common(MAX_TRIED):
        # As long as all its occurrences allow, so that it catches nothing by chance.
        ending = re.sub(rb"\W+\Z", b"", _common_start(endings[pair]))
        find, replace = (side + ending for side in pair)
        explained = sum(old.replace(find, replace) == new for old, new in texts.values() if find)
        if explained >= max(MIN_FILES, len(modified) // 5, best.explained + 1 if best else 0):
            paths = [p for p, (old, new) in texts.items() if find in old and replace in new]
            best = Substitution(decode(find), decode(replace), explained, paths)
    return best


def _replacements(old: bytes, new: bytes) -> Iterator[tuple[tuple[bytes, bytes], bytes]]:
    """For lines that took another's place: both from the start of a name, and how it goes on."""
    before, after = split_bytes(old), split_bytes(new)
    gone = list((Counter(before) - Counter(after)).keys())[:MAX_LINES_A_FILE]
    come = list((Counter(after) - Counter(before)).keys())[:MAX_LINES_A_FILE]
    for was, now in zip(gone, come, strict=False):
        start = len(_common_start([was, now]))
        end = len(_common_start([was[start:][::-1], now[start:][::-1]]))
        rest = was[len(was) - end :]
        word = re.match(rb"\w*", rest)
        lead = re.search(rb"(?:%s+|\w+ )?\Z" % _NAME, was[max(start - 200, 0) : start])
        ending = re.match(_NAME + b"*", rest[word.end() :]) if word else None
        if word and lead and ending:
            was, now = (lead[0] + line[start : len(line) - end] + word[0] for line in (was, now))
            yield (was, now), ending[0]


def _common_start(texts: list[bytes]) -> bytes:
    first, last = min(texts), max(texts)
    differing = (n for n, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differing, len(first))]
