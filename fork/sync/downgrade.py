"""What a downgrade would lose: the patches, edits and pins that the syncs since then retired."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from fork.commands import Command
from fork.criteria.judge import Judge
from fork.findings import CannotTell, Finding, ForkError, Rule
from fork.git.log import commits
from fork.git.picking import Picker
from fork.git.trees import EditedTree, Tree, changes_between, upstreams_in
from fork.lifetime import Lifetime
from fork.patches.check import series_of
from fork.patches.format.patch import Patch
from fork.patches.stack import Stack
from fork.paths import Changes, Places
from fork.pins.format import pins_in, pins_of
from fork.plan import Upgrade
from fork.sync.stack import fetch_own_history
from fork.tree import BaseOptions, Fork, ForkTree, open_fork
from fork.upstream.forms import open_upstream
from fork.wording import shell_path, shell_word, short

MAX_SYNCS_ON_OTHER_LINES = 10


class _Sync(NamedTuple):
    before: Fork
    after: Fork
    last: Fork  # the fork's last commit on that base
    is_taken_back: bool  # otherwise it went to an older release, on a line of its own


def work_left_behind(upgrade: Upgrade) -> list[Finding]:
    """Judged from the fork's own commits, so it needs no trailer, and holds after a squash."""
    found: dict[tuple[str, ...], Finding] = {}
    try:
        for sync in _syncs_past_the_target(upgrade):
            for each in (
                *_lost_changes(upgrade, sync),
                *_dropped_by_hand(upgrade, sync),
                *_lost_pins(upgrade, sync),
            ):
                found.setdefault(each.names, each)
    except ForkError as error:
        cause = error.findings[0]
        message = f"cannot tell what earlier syncs retired: {cause.path or ''} {cause.message}"
        doubt = Rule.DOWNGRADE_LOSES_WORK.error(" ".join(message.split()), cause.hint)
        return [*found.values(), doubt._replace(undecided=True)]
    return list(found.values())


def _syncs_past_the_target(upgrade: Upgrade) -> Iterator[_Sync]:
    """Each move to a base that the target does not descend from, last first."""
    last, repo, room = upgrade.old, upgrade.old.repo, MAX_SYNCS_ON_OTHER_LINES
    assert last.commit
    fetch_own_history(repo, last.commit)
    while room and (found := commits(repo, "-1", last.commit or "", "--", last.places.lock)):
        after, parent = _fork_at(upgrade, last.places, found[0]), repo.commit(found[0]).predecessor
        after.upstream.fetch_history(after.base)
        if repo.is_ancestor(after.base.commit, upgrade.new.commit):
            return
        if parent and found[0] in repo.shallow_commits():
            message, hint = "the fork's history is cut off", "Run `git fetch --unshallow`."
            raise CannotTell(Rule.MISSING_OBJECT, message, hint)
        if not (parent and (places := _places_before(after, Tree.of(repo, parent)))):
            return  # it was adopted here
        before = _fork_at(upgrade, places, parent)
        is_taken_back = after.upstream.is_downgrade(after.base, upgrade.new)
        if before.base != after.base:
            yield _Sync(before, after, last, is_taken_back)
        last, room = before, room - (not is_taken_back)


def _places_before(fork: Fork, tree: Tree) -> Places | None:
    """The upstream may have been given a name, or another one, which moves its lock."""
    if tree.get(fork.places.lock):
        return fork.places
    lock = fork.tree.get(fork.places.lock)
    return next((each for each in upstreams_in(tree) if tree.get(each.lock) == lock), None)


def _fork_at(upgrade: Upgrade, places: Places, commit: str) -> Fork:
    """An old lock only helps to find losses, so its tag need not exist any more."""
    repo, url = upgrade.old.repo, upgrade.old.upstream.url
    files = ForkTree.at(repo, places, commit)
    if files.lock and repo.has_whole_history(files.lock.commit):
        return Fork(files, files.lock, open_upstream(repo, url, files.config))
    # Upstream may have moved since.
    has_moved = files.config.url != url
    return open_fork(files, BaseOptions(url if has_moved else None, archive=files.config.archive))


def _lost_changes(upgrade: Upgrade, sync: _Sync) -> Iterator[Finding]:
    """Those that the sync did not carry, and that the downgrade's result does not have."""
    before, after = sync.before, sync.after
    stack, picker = Stack(before), Picker()
    start, end = EditedTree(before.view, {}), EditedTree(after.view, {})
    # An added file is absorbed when upstream starts to ship it.
    absorbed = {
        path: item
        for path, item in before.build({}).laid_over.items()
        if path not in after.owned and after.view.get(path) and not before.view.get(path)
    }
    had = stack.states[-1].plus({**before.edited, **absorbed})
    kept = _built(after)
    back = picker.pick(end, changes_between(end, kept), start)
    not_carried = {
        path: change
        for path, change in changes_between(start, had).items()
        if start.plus(back.edits).get(path) != change.new and not before.config.is_regenerated(path)
    }
    result = EditedTree(upgrade.build.view, upgrade.build.edits())

    def lacks(tree: EditedTree, base: EditedTree, changes: Changes) -> bool:
        merge = picker.pick(base, changes, tree)
        return bool(merge.conflicts) or tree.plus(merge.edits) != tree.plus({})

    def is_missing(base: EditedTree, changes: Changes) -> bool:
        # What an upgrade has lost since is not this downgrade's doing.
        is_held = sync.is_taken_back or not lacks(_built(upgrade.old), base, changes)
        return is_held and lacks(result, base, changes)

    lost = {path for path, change in not_carried.items() if is_missing(start, {path: change})}
    was, name = (before.commit or "")[:12], _the_sync_to(after)
    for patch, (base, state) in zip(stack.patches, pairwise(stack.states), strict=True):
        changes = changes_between(base, state, lost.intersection(patch.paths))
        if changes and is_missing(base, changes):
            message = f"{name} dropped this patch or part of it, and {upgrade.new.name} lacks that"
            yield _lost_patch(message, before, patch)
    for path in sorted(lost - before.patched_paths):
        message = f"{name} absorbed the fork's change to it, and {upgrade.new.name} lacks that"
        way = f"`git show {shell_word(f'{was}:{path}')}` has the file as it was"
        yield _finding(message, way, path).named(path)


def _built(fork: Fork) -> EditedTree:
    return Stack(fork).states[-1].plus({**fork.edited})


def _dropped_by_hand(upgrade: Upgrade, sync: _Sync) -> Iterator[Finding]:
    """Patches that the sync kept although their criterion was met, and that a person let go."""
    series, still = series_of(sync.after), {x.name for x in series_of(sync.last).patches}
    for patch in series.patches:
        until = series.criteria[patch.name]
        if patch.name not in still and (verdict := _unmet_again(upgrade, sync, until)):
            message = f"was dropped after {_the_sync_to(sync.after)}, but {verdict}"
            yield _lost_patch(message, sync.after, patch)


def _lost_pins(upgrade: Upgrade, sync: _Sync) -> Iterator[Finding]:
    still = {
        pin.name for pin in (*pins_in(sync.last), *pins_of(upgrade.build, upgrade.config.places))
    }
    for had, rest in ((sync.before, sync.after), (sync.after, sync.last)):
        pins = pins_in(had)
        gone = {pin.name for pin in pins} - {pin.name for pin in pins_in(rest)} - still
        is_the_syncs = had is sync.before and sync.is_taken_back
        for pin in (pin for pin in pins if pin.name in gone):
            if verdict := _unmet_again(upgrade, None if is_the_syncs else sync, pin.until):
                when = "by" if had is sync.before else "after"
                retired = f"the pin {pin.spec} was retired {when} {_the_sync_to(sync.after)}"
                files = " ".join(shell_path(str(each)) for each in (had.places.pins, *pin.files))
                ends = " ".join((each.commit or "")[:12] for each in (rest, had))
                way = f"`git diff {ends} -- {files}` has it"
                yield _finding(f"{retired}, but {verdict}", way, had.places.pins).named(pin.name)


def _unmet_again(upgrade: Upgrade, sync: _Sync | None, until: Lifetime) -> str | None:
    """Says so if the target does not meet it. With `sync`, only if that one's base did."""
    upstream = upgrade.old.upstream
    if sync and not Judge(upstream, sync.after.base).judge(until).is_due:
        return None
    assessment = Judge(upstream, upgrade.new).judge(until)
    return None if assessment.is_due else f"at {upgrade.new.name} {until} is {assessment.verdict}"


def _lost_patch(message: str, fork: Fork, patch: Patch) -> Finding:
    was = (fork.commit or "")[:12]
    file = shell_path(patch.name.rpartition("/")[2])
    way = (
        f"`git show {shell_word(f'{was}:{patch.path}')} > {file} && {Command('patches add')} "
        f"{file}`"
    )
    if patch.strip != 1:
        way = f"`git checkout {was} -- {shell_path(patch.path)}`, and list it with -p{patch.strip}"
    return _finding(message, way, patch.path).named(patch.name, patch.path)


def _the_sync_to(fork: Fork) -> str:
    return f"the sync to {fork.base.name} ({short(fork.commit or '')})"


def _finding(message: str, way_back: str, path: str) -> Finding:
    hint = f"If you need it, put it back after a sync that waives this: {way_back}."
    return Rule.DOWNGRADE_LOSES_WORK.error(message, hint, path)
