"""What all verbs share: the repository, the one error handler, and the exit."""

import functools
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fork.model.errors import CannotTell, ForkError
from fork.model.findings import Rule
from fork.model.paths import Places
from fork.output.report import Report

if TYPE_CHECKING:
    from fork.core.bases import BaseOptions
    from fork.core.fork import Fork
    from fork.core.fork_tree import ForkTree
    from fork.core.progress import Progress
    from fork.git.repository import Repository
    from fork.model.lock import Base
    from fork.model.patterns import Pattern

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


def open_repository() -> "Repository":
    from fork.git.repository import Repository

    repo = Repository(setting("directory"), offline=bool(setting("offline")))
    click.get_current_context().call_on_close(repo.close)
    return repo


def from_start(path: str) -> str:
    """A path that the user typed, which counts from -C."""
    return os.path.abspath(os.path.join(setting("directory") or ".", path))


def typed_path(path: str | None) -> Path | None:
    return Path(from_start(path)) if path else None


def base_options(tag: str | None = None, ask_again: bool = False) -> "BaseOptions":
    from fork.core.bases import BaseOptions
    from fork.output.progress import show_transient

    return BaseOptions(tag=tag, ask_again=ask_again, progress=show_transient)


def trusting(
    how: "BaseOptions", repo: "Repository", url: str | None, revision: str | None
) -> "BaseOptions":
    """By --upstream and --upstream-from. A revision that has no config yet names nothing."""
    from fork.core.fork_tree import config_in
    from fork.git.trees import Tree

    if not revision:
        return how._replace(url=url)
    try:
        trusted = config_in(Tree.of(repo, repo.resolve(revision)), places())
    except ForkError as error:
        if not url:
            raise
        return how._replace(url=url, branch_error=error)
    return how._replace(url=url or trusted.url, branch=trusted.branch)


def progress() -> "Progress":
    from fork.core.progress import Progress
    from fork.output.progress import show_step, show_transient

    return Progress(show_transient, show_step)


def places() -> Places:
    return Places()


def open_tree(rev: str, repo: "Repository | None" = None) -> "ForkTree":
    from fork.core.fork_tree import ForkTree

    return ForkTree.at(repo or open_repository(), places(), rev)


def open_fork(rev: str | None = None, untracked: "Sequence[Pattern]" = ()) -> "Fork":
    """The fork at a revision; without one, as the work tree has it."""
    from fork.core.bases import open_fork
    from fork.core.fork_tree import ForkTree, working_tree

    repo = open_repository()
    if rev or repo.top is None:
        return open_fork(open_tree(rev or "HEAD", repo), base_options())
    return open_fork(ForkTree.of(working_tree(repo, places(), untracked), places()), base_options())


def base_named(fork: "Fork", name: str | None) -> "Base":
    from fork.core.bases import resolve_after

    return fork.base if name is None else resolve_after(fork.upstream, fork.base, name).base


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


def _run_and_print(work: Callable[[], Report], output_format: str) -> int:
    try:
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
    report = Report(failure.headline, failure.status, findings=failure.findings)
    if output_format in ("json", "github", "junit"):
        _print(report, output_format)
    from fork.output.text import write_text

    write_text(report, sys.stderr)
    return failure.status


def _print(report: Report, output_format: str) -> None:
    if report.document is not None:
        sys.stdout.flush()
        sys.stdout.buffer.write(report.document.encode())
        sys.stdout.buffer.flush()
    elif output_format == "json":
        from fork.output.json import render_json

        sys.stdout.write(render_json(report))
    elif output_format == "markdown":
        from fork.output.markdown import render_markdown

        sys.stdout.write(render_markdown(report))
    elif output_format == "junit":
        from fork.output.junit import render_junit

        sys.stdout.write(render_junit(report))
    elif output_format == "github":
        from fork.output.github import write_github

        write_github(report, sys.stdout)
    else:
        from fork.output.text import write_text

        write_text(report, sys.stdout)
