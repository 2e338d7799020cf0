"""`fork patches add pr:N` and `A..B`: several commits as one patch.

Upstream often takes them squashed, and then no single one of them would be absorbed.
"""

import hashlib
import re

from fork.commands import Command
from fork.criteria.history.contains import fetch_commit
from fork.criteria.history.spans import Span, span_of_request
from fork.findings import BadInput, Refused, Rule
from fork.git.building import edit_tree
from fork.git.log import Logged, authors_of_commits, logged
from fork.git.trees import EditedTree, Tree
from fork.lifetime import MAX_JOINED
from fork.patches import PatchRule
from fork.patches.add import Backport, as_one_commit, picked_onto
from fork.patches.format.criteria import without_criteria
from fork.patches.format.patch import Patch, as_header, as_mail
from fork.patches.rebase import Rebase
from fork.patches.stack import Stack, until_line
from fork.paths import decode, encode
from fork.tree import Fork
from fork.wording import count, excerpt, short

# The digest is of the patch's changed lines, and shows whether anyone has amended them since.
_MARK = re.compile(r"(?m)^Pull-Request: (\d+) at ([0-9a-f]+), lines ([0-9a-f]+)$")


def add_range(fork: Fork, typed: str, name: str | None, until: str | None) -> Backport:
    first, last = (_commit_named(fork, each) for each in typed.split("..", 1))
    start = fork.repo.merge_base(first, last)
    if start in (None, last):
        hint = "Write A..B, where B is the last commit, and A comes before the first."
        raise BadInput(Rule.BAD_USAGE, f"{excerpt(typed)} has no commits", hint)
    if Tree.of(fork.repo, last).get(fork.places.ledger):
        hint = "Add them one by one, so that each change to the ledger comes along."
        raise BadInput(Rule.BAD_USAGE, f"{excerpt(typed)} are commits of the fork's own", hint)
    stack, span = Stack(fork), Span(typed, start or "", last)
    named = [f"commit:{each.oid}" for each in _commits_of(fork, span)][-MAX_JOINED:]
    top = stack.states[-1]
    patch, after, skipped = _patch_of(stack, top, span, name, until or ",".join(named))
    edit = stack.save(patch.name, [*stack.patches, patch], stack.following(after.edits))
    return Backport(_label(fork, span), edit, skipped)


def add_request(fork: Fork, number: str, name: str | None, until: str | None) -> Backport:
    """If the series has it already, its newer head takes that patch's place."""
    stack, span = Stack(fork), span_of_request(fork.upstream, number, fork.base.commit)
    marks = {patch: found for patch in stack.patches if (found := _MARK.search(patch.header_text))}
    present = next((patch for patch, found in marks.items() if found[1] == number), None)
    place = stack.patches.index(present) if present else len(stack.patches)
    if present and marks[present][2] == span.end:
        return Backport(span.label, stack.save(present.name, stack.patches, {}), [])
    if present and marks[present][3] != _digest(present):
        message = f"has changed since it was taken from {span.label}, and that would be lost"
        hint = f"To start afresh, first run `{Command('patches drop', present.name)}`."
        raise Refused(PatchRule.PATCH_CONFLICT, message, hint, present.path)
    if present:
        name, until = name or present.name, until or str(stack.series.criteria[present.name])
    state = stack.states[place]
    patch, after, skipped = _patch_of(stack, state, span, name, until or f"pr:{number}", present)
    mark = f"Pull-Request: {number} at {span.end}, lines {_digest(patch)}"
    patch = patch.with_note(mark)
    if present:  # people write in a header
        header = present.header.replace(encode(marks[present][0]), encode(mark))
        if until != str(stack.series.criteria[present.name]):
            header = encode(without_criteria(decode(header))).rstrip() + b"\n\n"
            header += as_header(until_line(until))
        patch = patch.with_content(header + patch.content[len(patch.header) :])
    later, top = stack.patches[place + 1 :], after.edits
    if later:
        old, new = (edit_tree(each.tree, each.edits) for each in (stack.states[place + 1], after))
        rebased = Rebase(later, old, new).run({}, {}, None)
        if stuck := next((each for each in rebased.outcomes if each.conflict), None):
            message = f"builds on {patch.name}: on its newer head, this {stuck.reason}"
            hint = f"Rework the series with `{Command('patches edit')}`."
            raise Refused(PatchRule.PATCH_CONFLICT, message, hint, stuck.patch.path)
        later, top = rebased.patches, after.plus(rebased.patched).edits
    edit = stack.save(patch.name, [*stack.patches[:place], patch, *later], stack.following(top))
    return Backport(_label(fork, span), edit, skipped)


def _commit_named(fork: Fork, typed: str) -> str:
    """A tag's name means upstream's tag."""
    history = fork.upstream.history
    found = history.fetched(typed) or fork.repo.find_commit(typed)
    if not found and typed in history.advertised:
        history.fetch([typed], with_past=True)
    if found := found or history.fetched(typed) or fetch_commit(fork.upstream, typed):
        return found
    hint = "Write A..B, each with the id of a commit or a tag of upstream's."
    raise BadInput(Rule.UNKNOWN_REVISION, f"{excerpt(typed)} is not a commit", hint)


def _commits_of(fork: Fork, span: Span) -> list[Logged]:
    flags = ("--no-merges", "--topo-order", "--reverse")
    return list(logged(fork.repo, [span.end, f"^{span.start}"], *flags))


def _label(fork: Fork, span: Span) -> str:
    return (
        f"{span.label} ({count(len(_commits_of(fork, span)), 'commit')}, up to {short(span.end)})"
    )


def _patch_of(
    stack: Stack,
    state: EditedTree,
    span: Span,
    name: str | None,
    until: str,
    replaced: Patch | None = None,
) -> tuple[Patch, EditedTree, list[str]]:
    fork, commits = stack.fork, _commits_of(stack.fork, span)
    words = without_criteria("\n\n".join(each.message.strip() for each in commits)) or span.label
    message = f"{words}\n\n{until_line(until)}"
    after, skipped = picked_onto(
        fork, state, span, lambda: as_one_commit(fork, span.start, span.end, message)
    )
    found = authors_of_commits(fork.repo, [each.oid for each in commits])
    authors = {found[each.oid].email: found[each.oid] for each in commits}
    header = as_mail(words, list(authors.values())) + as_header(until_line(until))
    name = name or stack.free_name(words.partition("\n")[0])
    name = name if replaced and name == replaced.name else stack.unused_name(name)
    return stack.new_patch(name, header, state, after), after, skipped


def _digest(patch: Patch) -> str:
    lines = (x for file in patch.files for hunk in file.hunks for x in hunk.lines if x[:1] != b" ")
    return hashlib.sha256(b"".join(sorted(lines))).hexdigest()[:16]
