"""What all verbs share: the repository, the one error handler, and the exit."""

import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fork import upstreams
from fork.check.check import unread_edits
from fork.commands import addressing
from fork.findings import BadInput, CannotTell, ForkError, Refused, Rule, errors_in
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.lock import Base
from fork.output.github import write_github
from fork.output.json import render_json
from fork.output.junit import render_junit
from fork.output.markdown import render_markdown
from fork.output.report import Report, Stopped
from fork.output.several import combined_alignment
from fork.output.text import show_step, show_transient, write_text
from fork.paths import Places
from fork.patterns import Pattern
from fork.tree import BaseOptions, Fork, ForkTree, config_in, open_fork, working_tree
from fork.unfinished import unfinished_work
from fork.upstream.archive import Archive, is_archive
from fork.urls import Url
from fork.wording import Progress

INTERRUPTED = 130


class ListingGroup(click.Group):
    """A group whose name alone means its `list`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        if is_bare and not ctx.resilient_parsing:
            args = ["list", *args]
        return super().parse_args(ctx, args)


def setting(name: str) -> Any:
    return click.get_current_context().meta.get(f"fork.{name}")


def open_repository() -> Repository:
    """Each folder's is opened once in a command."""
    context, folder = click.get_current_context(), setting("directory")
    opened: dict[str | None, Repository] = context.meta.setdefault("fork.repositories", {})
    if folder not in opened:
        repo = Repository(folder, offline=bool(setting("offline")))
        opened[folder] = context.with_resource(closing(repo))
    return opened[folder]


def from_start(path: str) -> str:
    """A path that the user typed, which counts from -C."""
    return os.path.abspath(os.path.join(setting("directory") or ".", path))


def typed_path(path: str | None) -> Path | None:
    return Path(from_start(path)) if path else None


def base_options(tag: str | None = None, ask_again: bool = False) -> BaseOptions:
    return BaseOptions(tag=tag, ask_again=ask_again, progress=show_transient)


def trusting(
    how: BaseOptions, repo: Repository, places: Places, url: str | None, revision: str | None
) -> BaseOptions:
    """By --upstream and --upstream-from. A revision that has no config yet names nothing."""
    if url and is_archive(url):
        return how._replace(url=Url(""), archive=Archive(Url(url)))
    how = how._replace(url=Url(url) if url else None)
    if not revision:
        return how
    try:
        trusted = config_in(Tree.of(repo, repo.resolve(revision)), places)
    except ForkError as error:
        if not url:
            raise
        return how._replace(branch_error=error)
    return how._replace(url=how.url or trusted.url, branch=trusted.branch, archive=trusted.archive)


def url_for(
    repo: Repository, places: Places, present: list[Places], url: str | None, revision: str | None
) -> str | None:
    """--upstream names one URL. Among several it is the root's, or the one that REV agrees on."""
    if not url or len(present) < 2 or setting("upstream_name"):
        return url
    if not all(each.name for each in present):
        return None if places.name else url
    if Url(url) not in (trusting(base_options(), repo, x, None, revision).url for x in present):
        hint = "Pick one with -u NAME, or leave it out: --upstream-from REV covers them all."
        raise BadInput(Rule.BAD_USAGE, "--upstream names one URL, and there are several", hint)
    return None


def progress() -> Progress:
    return Progress(show_transient, show_step)


def places(repo: Repository, rev: str | None = None) -> Places:
    """Of the one upstream that a command works on: at a revision, or else in the checkout."""
    present = upstreams.in_commits(repo, rev) if rev else []
    present = present or upstreams.in_checkout(repo)
    one = upstreams.only_one(upstreams.chosen(present, setting("upstream_name")))
    if len(present) > 1:
        address_hints_to(one)
    return one


def address_hints_to(places: Places) -> None:
    click.get_current_context().with_resource(addressing(places.label))


def default_upstream(name: str) -> None:
    """Unfinished work knows which upstream it is about."""
    click.get_current_context().meta.setdefault("fork.upstream_name", Places(name).label)


def _chosen(repo: Repository, present: list[Places]) -> list[Places]:
    present = present or upstreams.in_checkout(repo)
    chosen = upstreams.chosen(present, setting("upstream_name"))
    if len(chosen) == 1 < len(present):
        address_hints_to(chosen[0])
    return chosen


def for_each_upstream(
    repo: Repository,
    present: list[Places],
    work: Callable[[Places], Report],
    combine: Callable[[dict[str, Report]], Report] | None = None,
) -> Report:
    """All that are present, unless -u names one. An error in one does not hide the others."""
    chosen = _chosen(repo, present)
    if len(chosen) == 1:
        return work(chosen[0])
    reports = {}
    for each in chosen:
        try:
            with addressing(each.label):
                reports[each.label] = work(each)
        except ForkError as error:
            reports[each.label] = _as_report(error)
    return (combine or combined_alignment)(reports)


def refuse_at_a_stop(repo: Repository, rev: str) -> None:
    """HEAD there is a draft of the sync, and no state of the fork."""
    unfinished = errors_in(unfinished_work(repo)) if rev == "HEAD" else []
    if here := [each for each in unfinished if each.rule is Rule.SYNC_WAITING]:
        raise Refused.of(here)


def require_all(report: Report, done: int, present: list[Places]) -> None:
    """A document that lacks an upstream would pass for the whole."""
    if done < len(upstreams.chosen(present, setting("upstream_name"))):
        errors = {each.status: each for each in (BadInput, Refused, CannotTell)}
        raise errors[report.status].of(report.findings)


def _as_report(error: ForkError) -> Report:
    details = error.details if isinstance(error, Stopped) else Report()
    return replace(details, headline=error.headline, status=error.status, findings=error.findings)


def open_tree(rev: str, repo: Repository | None = None) -> ForkTree:
    repo = repo or open_repository()
    return ForkTree.at(repo, places(repo, rev), rev)


def open_trees(rev: str) -> list[ForkTree]:
    """One for each upstream, unless -u names one."""
    repo = open_repository()
    return [ForkTree.at(repo, x, rev) for x in _chosen(repo, upstreams.in_commits(repo, rev))]


def fork_at(rev: str | None = None, untracked: Sequence[Pattern] = ()) -> Fork:
    """The fork at a revision; without one, as the work tree has it."""
    repo = open_repository()
    if rev or repo.top is None:
        return open_fork(open_tree(rev or "HEAD", repo), base_options())
    chosen = places(repo)
    return open_fork(ForkTree.of(working_tree(repo, chosen, untracked), chosen), base_options())


def noting_edits(
    report: Report, fork: ForkTree, is_read: Callable[[str], bool] | None = None
) -> Report:
    """For a verb that reads a commit: these paths of it, or else all that concern the fork."""
    report.findings = [*report.findings, *unread_edits(fork, is_read or fork.concerns)]
    return report


def base_named(fork: Fork, name: str | None) -> Base:

    return fork.base if name is None else fork.upstream.resolve(name, fork.base).base


def reporting(*formats: str) -> Callable[[Callable[..., Report]], Callable[..., None]]:
    """Makes a function that returns a report into a verb. The first format is the default."""
    formats = formats or ("text", "json")

    def decorate(work: Callable[..., Report]) -> Callable[..., None]:
        @functools.wraps(work)
        def run(output_format: str, **arguments: object) -> None:
            click.get_current_context().meta["fork.format"] = output_format
            sys.exit(_run_and_print(lambda: work(**arguments), output_format))

        choice = click.Choice(formats)
        return click.option(
            "--format",
            "output_format",
            type=choice,
            default=formats[0],
            show_default=True,
            help="Output format.",
        )(run)

    return decorate


@contextmanager
def _cleared_progress() -> Iterator[None]:
    try:
        yield
    finally:
        show_transient("")


def _run_and_print(work: Callable[[], Report], output_format: str) -> int:
    try:
        with _cleared_progress():
            report = work()
        _print(report, output_format)
        return report.status
    except BrokenPipeError:
        raise  # click ends quietly
    except ForkError as error:
        failure = error
    except OSError as error:
        hint = "Mend that, and run the command again."
        path = None if error.filename is None else os.fsdecode(error.filename)
        failure = CannotTell(Rule.SYSTEM_ERROR, error.strerror or str(error), hint, path)
    except KeyboardInterrupt:
        click.echo("Interrupted. `fork status` says whether anything is left to finish.", err=True)
        return INTERRUPTED
    report = _as_report(failure)
    if output_format in ("json", "github", "junit"):
        _print(report, output_format)
    write_text(report, sys.stderr)
    return failure.status


def _print(report: Report, output_format: str) -> None:
    if report.document is not None:
        sys.stdout.flush()
        sys.stdout.buffer.write(report.document.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
    elif output_format == "json":
        sys.stdout.write(render_json(report))
    elif output_format == "markdown":
        sys.stdout.write(render_markdown(report))
    elif output_format == "junit":
        sys.stdout.write(render_junit(report))
    elif output_format == "github":
        write_github(report, sys.stdout)
    else:
        write_text(report, sys.stdout)
