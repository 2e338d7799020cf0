"""Makes patches lead to given states, names new ones, and writes the series to the checkout."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fork.commands import Command
from fork.equation import Build
from fork.findings import BadInput, Finding, Refused, Rule, errors_in, from_the_command_line
from fork.git.building import edit_tree, store_files
from fork.git.index import temporary_index
from fork.git.log import logged
from fork.git.merging import scratch_commit
from fork.git.picking import Picker
from fork.git.process import SCRATCH_IDENTITY
from fork.git.trees import EditedTree, Tree, changes_between
from fork.git.workfiles import FileEdits, replace_files
from fork.lifetime import parse_criteria
from fork.patches import PatchRule
from fork.patches.apply import Applier
from fork.patches.check import overlaps, series_of
from fork.patches.format.folder import PatchFolder
from fork.patches.format.mail import CO_AUTHOR
from fork.patches.format.patch import Patch, respelled
from fork.patches.format.series import PATCH_SUFFIXES, Series, read_series
from fork.patches.rebase import states_along
from fork.patches.rewriting import Rewriting
from fork.paths import Change, Changes, Edits, is_inside_tree, sides
from fork.tree import Fork
from fork.wording import excerpt

PATCH_TRAILER = "Fork-Patch"


class SeriesEdit(NamedTuple):
    name: str  # of the patch that it is about, if it is about one
    patches: Changes  # by name
    files: list[str]  # of upstream's, that followed in the work tree
    is_staged: bool
    findings: list[Finding]


class SeriesWriter:
    def __init__(self, fork: Fork, series: Series) -> None:
        self.fork, self.series, self.patches = fork, series, series.patches
        self.applier = Applier(fork.repo)

    def fitted(self, patches: Sequence[Patch], states: Sequence[EditedTree]) -> list[Patch]:
        """Each patch made to lead to its state: as it is where it does, gone where it is idle."""
        steps = {
            patch.name: changes_between(states[n], states[n + 1]) for n, patch in enumerate(patches)
        }
        stale = {}
        for number, patch in enumerate(patches):
            edits = self.applier.apply(states[number], patch)
            is_exact = edits is not None and states[number].plus(edits) == states[number + 1]
            if steps[patch.name] and not is_exact:
                stale[patch] = steps[patch.name]
        fresh = self.applier.refreshed(stale)
        return [fresh.get(patch, patch) for patch in patches if steps[patch.name]]

    def new_patch(self, name: str, header: bytes, before: EditedTree, after: EditedTree) -> Patch:
        last, places = self.patches[-1] if self.patches else None, self.fork.places
        spelling = last.spelling if last else None
        # Where no `series` can say -pN, their own tool reads every patch alike.
        strip = last.strip if last and not self.series.tree.get(places.series) else 1
        [body] = self.applier.bodies([changes_between(before, after)], strip)
        content = header + respelled(body, spelling, strip)
        written = {name: Patch(name, content, places, strip).paths} if spelling and body else {}
        if written and PatchFolder(self.series.tree, places, written).doubt_about(name):
            return Patch(name, header + body, places, strip)
        return Patch(name, content, places, strip, spelling)

    def free_name(self, title: str, taken: Sequence[str] = ()) -> str:
        names = {*self.series.listed, *taken}
        numbers = [int(found[0]) for name in names if (found := re.match(r"[0-9]{1,6}", name))]
        return numbered_name(max([len(names), *numbers]) + 1, title)

    def typed_name(self, typed: str) -> str:
        name = self.fork.places.patch_name(typed)
        if (
            not is_inside_tree(name)
            or not name.isprintable()
            or re.search(r"[\s\\]|^[#<=>|]", name)
        ):
            hint = f"Give a path under {self.fork.places.patches}/, without spaces."
            raise BadInput(Rule.BAD_USAGE, f"{excerpt(name)} cannot be a patch's name", hint)
        return name if name.endswith(PATCH_SUFFIXES) else f"{name}.patch"

    def unused_name(self, typed: str) -> str:
        name = self.typed_name(typed)
        if any(patch.name == name for patch in self.patches):
            hint = "Pick another with --name."
            raise Refused(Rule.BAD_USAGE, f"the series already has {name}", hint)
        return name

    def save(
        self,
        name: str,
        patches: Sequence[Patch],
        tree_changes: Changes,
        *,
        also: FileEdits | None = None,
        build: Build | None = None,
    ) -> SeriesEdit:
        """Writes and stages the series, with these changes to upstream's files.

        `also` are edits to the tool's files, and `build` is the fork's once those are made."""
        fork = self.fork
        if fork.config.patch_before_rewrite:
            self.applier.flush()
            patches = Rewriting.of(fork, self.patches).in_upstreams_text(patches)
        new = [patch for patch in patches if patch not in self.patches]
        if clashes := [f for patch in new for f in overlaps(build or fork.build({}), patch)]:
            raise Refused.of(clashes)
        files = (also or {}) | self.series.edits_for(patches)
        present = fork.tree.items_at(files)
        edits = store_files(fork.repo, present, files)
        self.applier.flush()
        # Nothing is written that the next command could not read.
        saved = read_series(
            edit_tree(self.series.tree, edits), fork.places, fork.upstream.url.public, fork.view
        )
        paths = {patch.name: patch.paths for patch in saved.patches}
        if misread := [patch for patch in patches if paths.get(patch.name) != patch.paths]:
            message = "would be read with other paths, since its names fit two places"
            hint = "Spell the series' paths as this repository has them."
            raise Refused(PatchRule.BAD_PATCH, message, hint, misread[0].path)
        findings, hint = [], "Put a line such as 'Until: pr:4711' above its diff."
        for patch in (patch for patch in new if patch.name not in self.series.criteria):
            findings += patch.warnings
            if not saved.criteria[patch.name]:
                findings.append(
                    PatchRule.PATCH_NO_CRITERION.warning("has no exit criterion", hint, patch.path)
                )
        if errors := errors_in(findings):
            raise Refused.of(errors)
        changes = {path: Change(present.get(path), item) for path, item in edits.items()}
        replace_files(fork.repo, changes | tree_changes, fork.places)
        by_name = {p.name: changes.get(p.path) for p in (*self.patches, *patches)}
        changed = {name: change for name, change in by_name.items() if change}
        return SeriesEdit(name, changed, list(tree_changes), bool(edits or tree_changes), findings)


def numbered_name(number: int, title: str) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", title.lower())[:52].strip("-")
    return f"{number:04}-{slug or 'change'}.patch"


def until_line(until: str | None) -> str:
    with from_the_command_line():
        return f"Until: {parse_criteria(' '.join(until.split()))}" if until else ""


class Stack(SeriesWriter):
    def __init__(self, fork: Fork) -> None:
        super().__init__(fork, series_of(fork))
        if errors := errors_in(self.series.findings):
            raise Refused.of(errors)
        self.states = states_along(self.applier, fork.view, self.patches)
        self.applier.flush()

    def amended(self, patch: Patch, step: Changes, note: str = "", until: str = "") -> list[Patch]:
        """The series with a further change made in one patch, and carried through those after."""
        after = self.patches.index(patch) + 1
        states = self.states[:after] + [
            self.with_change(each, step) for each in self.states[after:]
        ]
        patches = [
            each.with_note(note).with_until(until) if each is patch else each
            for each in self.patches
        ]
        return self.fitted(patches, states)

    def with_change(self, state: EditedTree, step: Changes) -> EditedTree:
        self.applier.flush()
        merge = Picker().pick(state.plus(sides(step)[0]), step, state)
        if merge.conflicts:
            message = f"the edit overlaps another patch in {', '.join(merge.conflicting_paths)}"
            hint = (
                "Make it in the last patch that touches those lines, or use "
                f"`{Command('patches edit')}`."
            )
            raise Refused(PatchRule.PATCH_CONFLICT, message, hint)
        return state.plus(merge.edits)

    def following(self, top: Edits) -> Changes:
        """Where patches are applied, what the work tree needs for the series to give `top`."""
        if not self.fork.config.patches_applied:
            return {}
        changes = changes_between(self.states[-1], EditedTree(self.fork.view, top))
        # A file that has passed from a patch to an `own` entry stays as the fork has it.
        return {path: change for path, change in changes.items() if path not in self.fork.owned}


def commit_series(
    stack: Stack, *, full_credit: bool = False, onto: str = "", prefix: str = ""
) -> str:
    """One commit a patch, on the view. The same series always gives the same ids.

    `full_credit` adds the author's date and the co-authors, for commits that are not read back.
    `onto` is a commit to start from instead, which has the view's paths after `prefix`."""
    repo, base = stack.fork.repo, stack.fork.base
    tip = onto or stack.fork.upstream.view_commit(base)
    date = f"@{next(logged(repo, [base.commit], '-1')).time} +0000"
    with temporary_index(repo, Tree.of(repo, tip)) as index:
        for number, patch in enumerate(stack.patches):
            _, edits = sides(changes_between(stack.states[number], stack.states[number + 1]))
            index.update({prefix + path: item for path, item in edits.items()})
            env = SCRATCH_IDENTITY | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
            message, authors = message_of(patch), patch.authors
            if authors:
                env |= {"GIT_AUTHOR_NAME": authors[0].name, "GIT_AUTHOR_EMAIL": authors[0].email}
            if authors and full_credit:
                env["GIT_AUTHOR_DATE"] = authors[0].git_date or date
                others = (each for each in authors[1:] if f"<{each.email}>" not in patch.message)
                message += "".join(f"\n{CO_AUTHOR}: {x.name} <{x.email}>" for x in others)
            tip = scratch_commit(index.write_tree(), [tip], message, env)
    return tip


def message_of(patch: Patch) -> str:
    return commit_message(patch, f"{PATCH_TRAILER}: {patch.name}")


def commit_message(patch: Patch, *trailers: str) -> str:
    """Trailers that stand apart at its end are joined, since git reads only the last block."""
    title = patch.title.lstrip("#; ") or "Patch"
    body = re.sub(rf"(?m)^(?:{PATCH_TRAILER}: .*|From the fork's commit \w+\.)$", "", patch.message)
    paragraphs, last = [x.strip("\n") for x in re.split(r"\n\s*\n", body) if x.strip()], [*trailers]
    while paragraphs and re.fullmatch(
        r"(?:(?:[\w-]+: .*|\(cherry picked .*)(?:\n|$))+", paragraphs[-1]
    ):
        last.insert(0, paragraphs.pop())
    return "\n\n".join(filter(None, [title, *paragraphs, "\n".join(last)])).replace("\0", "")
