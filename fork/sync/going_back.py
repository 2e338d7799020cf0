"""What a downgrade would lose: the patches, edits and pins that the syncs since then retired."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from fork.core.bases import BaseOptions, open_fork
from fork.core.downgrade import is_downgrade
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.upgrade import Upgrade
from fork.criteria.judge import Judge
from fork.git import network
from fork.git.log import commits
from fork.git.repository import Repository
from fork.git.trees import EditedTree, Tree
from fork.model.errors import CannotTell, ForkError
from fork.model.findings import Finding, Rule
from fork.model.paths import Changes
from fork.model.wording import shell_path, shell_word, short
from fork.patches.applier import Applier
from fork.patches.applying import changes_between
from fork.patches.picking import Picker
from fork.patches.stack import Stack
from fork.pins.sync import pins_of


def work_left_behind(upgrade: Upgrade) -> list[Finding]:
    """Judged from the fork's own commits, so it needs no trailer, and holds after a squash."""
    found: dict[tuple[str, ...], Finding] = {}
    try:
        for before, after in _syncs_taken_back(upgrade):
            for each in (
                *_lost_changes(upgrade, before, after),
                *_lost_pins(upgrade, before, after),
            ):
                found.setdefault(each.names, each)
    except ForkError as error:
        cause = error.findings[0]
        message = f"cannot tell what earlier syncs retired: {cause.path or ''} {cause.message}"
        doubt = Rule.DOWNGRADE_LOSES_WORK.error(" ".join(message.split()), cause.hint)
        return [*found.values(), doubt._replace(undecided=True)]
    return list(found.values())


def _syncs_taken_back(upgrade: Upgrade) -> Iterator[tuple[Fork, Fork]]:
    """The fork before and after each move to a base that is newer than the target, last first."""
    old, repo = upgrade.old, upgrade.old.repo

    def fork_at(commit: str) -> Fork:
        files = ForkTree.at(repo, old.places, commit)
        is_elsewhere = files.config.url != old.upstream.url  # upstream may have moved since
        return open_fork(files, BaseOptions(old.upstream.url if is_elsewhere else None))

    assert old.commit
    _fetch_own_history(repo, old.commit)
    for commit in commits(repo, "--first-parent", old.commit, "--", old.places.lock):
        after, parents = fork_at(commit), repo.commit(commit).parents
        after.upstream.fetch_history(after.base)
        if not is_downgrade(after.upstream, after.base, upgrade.new):
            return
        if parents and commit in repo.shallow_commits():
            message, hint = "the fork's history is cut off", "Run `git fetch --unshallow`."
            raise CannotTell(Rule.MISSING_OBJECT, message, hint)
        if not (parents and Tree.of(repo, parents[0]).get(old.places.lock)):
            return  # it was adopted here
        yield fork_at(parents[0]), after


def _fetch_own_history(repo: Repository, commit: str) -> None:
    cuts = (
        repo.shallow_commits().intersection(commits(repo, "--max-parents=0", commit))
        if repo.is_shallow
        else ()
    )
    if cuts and (url := repo.settings.get("remote.origin.url")) and not repo.offline:
        with suppress(ForkError):  # it matters only if the walk gets that far
            network.fetch(repo, url, sorted(cuts), depth=network.WHOLE_HISTORY)


def _lost_changes(upgrade: Upgrade, before: Fork, after: Fork) -> Iterator[Finding]:
    """Those that the sync did not carry, and that the downgrade's result does not have."""
    stack, picker = Stack(before), Picker(Applier(before.repo))
    start, end = EditedTree(before.view, {}), EditedTree(after.view, {})
    # An added file is absorbed when upstream starts to ship it.
    absorbed = {
        path: item
        for path, item in before.source({}).laid_over.items()
        if path not in after.owned and after.view.get(path) and not before.view.get(path)
    }
    had = stack.states[-1].plus({**before.edited, **absorbed})
    kept = Stack(after).states[-1].plus({**after.edited})
    back = picker.pick(end, changes_between(end, kept), start)
    not_carried = {
        path: change
        for path, change in changes_between(start, had).items()
        if start.plus(back.edits).get(path) != change.new and not before.config.is_regenerated(path)
    }
    result = EditedTree(upgrade.source.view, upgrade.source.edits())

    def is_missing(base: EditedTree, changes: Changes) -> bool:
        merge = picker.pick(base, changes, result)
        return bool(merge.conflicts) or result.plus(merge.edits) != result.plus({})

    lost = {path for path, change in not_carried.items() if is_missing(start, {path: change})}
    was, sync = (before.commit or "")[:12], _the_sync_to(after)
    for patch, (base, state) in zip(stack.patches, pairwise(stack.states), strict=True):
        changes = changes_between(base, state, lost.intersection(patch.paths))
        if changes and is_missing(base, changes):
            message = f"{sync} dropped this patch or part of it, and {upgrade.new.name} lacks that"
            file = shell_path(patch.name.rpartition("/")[2])
            way = (
                f"git show {shell_word(f'{was}:{patch.path}')} > {file} && fork patches add {file}"
            )
            yield _finding(message, f"`{way}`", patch.path).named(patch.name, patch.path)
    for path in sorted(lost - before.patched_paths):
        message = f"{sync} absorbed the fork's change to it, and {upgrade.new.name} lacks that"
        way = f"`git show {shell_word(f'{was}:{path}')}` has the file as it was"
        yield _finding(message, way, path).named(path)


def _lost_pins(upgrade: Upgrade, before: Fork, after: Fork) -> Iterator[Finding]:
    judge, places = Judge(upgrade.old.upstream, upgrade.new), before.places
    still = {pin.name for pin in (*after.pins, *pins_of(upgrade))}
    for pin in before.pins:
        if pin.name not in still and not (assessment := judge.judge(pin.until)).is_due:
            message = (
                f"{_the_sync_to(after)} retired the pin {pin.spec}, but at {upgrade.new.name} "
                f"{pin.until} is {assessment.verdict}"
            )
            files = " ".join(shell_path(str(each)) for each in (places.pins, *pin.files))
            ends = " ".join((each.commit or "")[:12] for each in (after, before))
            way = f"`git diff {ends} -- {files}` has it"
            yield _finding(message, way, places.pins).named(pin.name)


def _the_sync_to(fork: Fork) -> str:
    return f"the sync to {fork.base.name} ({short(fork.commit or '')})"


def _finding(message: str, way_back: str, path: str) -> Finding:
    hint = f"If you need it, put it back after a sync that waives this: {way_back}."
    return Rule.DOWNGRADE_LOSES_WORK.error(message, hint, path)
