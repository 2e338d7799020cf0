import click

from fork import upstreams
from fork.check.words import describe_sizes
from fork.cli import common, options
from fork.cli.editing import writing
from fork.findings import from_the_command_line
from fork.git.process import SYNC_TOKEN
from fork.init.existing import REBASE, InitOptions, known_url
from fork.init.files import find_tool_source
from fork.init.init import Adopted, adopt
from fork.layout import EXTERNAL, MERGE, OVERLAY
from fork.ledger.format import PLACEHOLDER_RATIONALE
from fork.output.json import base_json
from fork.output.report import Report, Row
from fork.paths import Places
from fork.upstream.archive import parse_archive
from fork.upstream.config import typed_folder, typed_take
from fork.wording import count, shell_path

_ON_GITHUB = [
    Row("schedules", "are off in a new fork and after 60 idle days; turn them on under Actions"),
]


@click.command("init")
@click.option(
    "--upstream", metavar="URL", help="Where upstream is. Default: the `upstream` remote."
)
@click.option(
    "--archive",
    metavar="SOURCE",
    help="Releases are archives: a URL with {version}, pypi:NAME, pypi-sdist:NAME or npm:NAME.",
)
@click.option(
    "--base",
    "--tag",
    metavar="TAG|COMMIT",
    help="The fork's base. Default: the nearest of upstream's releases, if they can be listed.",
)
@click.option("--follow", metavar="BRANCH", help="Follow this branch of upstream's, not its tags.")
@click.option(
    "--edits",
    type=click.Choice(["ledger", "patches"]),
    help="Record modified files as `edit` entries, or as patches. Default: ask, or choose.",
)
@click.option("--rebase", is_flag=True, help="Keep the fork a stack of commits on upstream's tag.")
@click.option("--overlay", is_flag=True, help="The branch holds only the fork's own files.")
@click.option("--external", is_flag=True, help="The repository only builds from or uses upstream.")
@click.option("--submodule", metavar="PATH", help="This submodule is upstream. Implies --external.")
@click.option(
    "--take", metavar="FROM:TO", multiple=True, help="Upstream's path FROM stands at TO here."
)
@click.option("--patch-folder", metavar="DIR", help="Where the patches are. Default: found.")
@click.option("--github", is_flag=True, help="Also write the two workflows, or update them.")
@click.option(
    "--tool-source", metavar="URL", help="What the workflows give pip to install this tool."
)
@click.option("--no-input", is_flag=True, help="Never ask a question.")
@options.offline
@common.reporting()
@writing
def command(
    upstream: str | None,
    archive: str | None,
    base: str | None,
    follow: str | None,
    edits: str | None,
    rebase: bool,
    overlay: bool,
    external: bool,
    submodule: str | None,
    take: tuple[str, ...],
    patch_folder: str | None,
    github: bool,
    tool_source: str | None,
    no_input: bool,
) -> Report:
    """It commits nothing."""
    if overlay and not base:
        raise click.UsageError("--overlay needs --base, since there is no tree to find it from.")
    if sum(map(bool, (overlay, submodule, take))) > 1 or (overlay and external):
        raise click.UsageError("Give only one of --overlay, --submodule, and --take or --external.")
    if archive and (follow or submodule or rebase):
        raise click.UsageError("An archive has no branch, submodule or commits to stack on.")
    if rebase and (edits == "patches" or overlay or external or submodule or take):
        raise click.UsageError("--rebase is for commits on upstream's own tree, declared as edits.")
    if tool_source and not github:
        raise click.UsageError("--tool-source needs --github.")

    repo = common.open_repository()
    places = upstreams.named(label) if (label := common.setting("upstream_name")) else Places()
    if places.name:
        common.address_hints_to(places)
    elif not (
        label or upstream or archive or base
    ):  # as in `fork init --github`, for those that are here
        present = upstreams.in_checkout(repo)
        places = present[0] if present else places
    with from_the_command_line():
        taken, source_of_bases = typed_take(take), parse_archive(archive) if archive else None
        submodule, patch_folder = (
            path and typed_folder(path) for path in (submodule, patch_folder)
        )
    layout = OVERLAY if overlay else EXTERNAL if external else MERGE
    url = upstream or known_url(repo, places, submodule, has_archive=bool(archive))
    if url is None and (no_input or not repo.has_terminal):
        raise click.UsageError("Say where upstream is, with --upstream URL or --archive SOURCE.")
    url = click.prompt("Upstream's URL", err=True) if url is None else url
    source = find_tool_source(tool_source) if github else None
    ask = _ask_about_edits if repo.has_terminal and not no_input else None
    chosen = InitOptions(
        url,
        common.from_start("."),
        base,
        follow,
        layout,
        source,
        REBASE if rebase else edits,
        ask,
        taken,
        submodule,
        patch_folder,
        source_of_bases,
    )
    return present_adoption(adopt(repo, places, chosen, common.progress()))


def _ask_about_edits(modified: int, is_a_stack: bool) -> str:
    ways = {
        "ledger": "people edit them like any file, and a sync merges them",
        "patches": "each change is a file of its own, which suits a few that are meant to leave",
    }
    if is_a_stack:
        ways[REBASE] = "as ledger, but a sync replays the fork's commits on the new release"
    click.echo(
        f"The fork modifies {modified:,} of upstream's files. They can be kept as:", err=True
    )
    for way, words in ways.items():
        click.echo(f"  {way + ':':8} {words}.", err=True)
    return str(click.prompt("Record them in", type=click.Choice(ways), default="ledger", err=True))


def present_adoption(adopted: Adopted) -> Report:
    found, files, patches, edits, has_ignored_files, findings, brought, in_series = adopted
    report = Report(
        f"{'Adopted the fork' if files else 'Already adopted,'} on {found.base}", findings=findings
    )
    if brought:
        report.lines.append(f"Brought and staged {count(brought, 'file')} of upstream's.")
    elif not found.config.layout.is_laid_over:
        where = (
            f"is the submodule {found.places.submodule}"
            if found.places.submodule
            else "stays outside"
        )
        report.lines.append(f"Upstream {where}.")
    else:
        sizes = {"adds": found.added, "deletes": found.deleted, "modifies": found.modified}
        report.lines.append(f"It {describe_sizes({x: len(sizes[x]) for x in sizes})}.")
    if in_series and not patches:
        report.lines.append(
            f"{found.places.patches} holds its {count(in_series, 'patch', 'patches')}."
        )
    report.data = {
        "base": base_json(found.base),
        "written": list(files),
        "modified": list(found.modified),
    }
    series, ledger = found.places.patches + "/", found.places.ledger
    written = list(dict.fromkeys(series if path.startswith(series) else path for path in files))
    report.add_section(
        "Written", [Row(p, "extended" if p in found.present else "") for p in written]
    )
    report.add_section("Kept as they are", [Row(p) for p in found.present if p not in files])
    if patches:
        title = f"Modified upstream files, now recorded in {count(patches, 'patch', 'patches')}"
        report.add_section(f"{title}; the files stay as they are", list(map(Row, found.modified)))
    rows = [Row(entry.label, entry.rationale) for entry in edits]
    report.add_section("Modified upstream files, now declared in the ledger", rows)

    if patches:
        report.next_steps.append(
            f"above each diff in {found.places.patches}, say when it can go: `Until: pr:N`, or "
            "`Until: permanent`. For changes that stay, `--edits ledger` is simpler"
        )
    if PLACEHOLDER_RATIONALE.encode() in files.get(ledger, b""):
        report.next_steps.append(f"read {ledger}, and replace each '{PLACEHOLDER_RATIONALE}'")
    elif ledger in files and (edits or found.added or found.deleted):
        report.next_steps.append(f"read the rationales in {ledger}: commit subjects drafted them")
    if files:
        adding, paths = "git add -f" if has_ignored_files else "git add", map(shell_path, written)
        report.next_steps.append(f"{adding} -- {' '.join(paths)} && git commit")
    if found.options.tool_source:
        report.next_steps.append(
            "let only the default branch use the environment fork-sync, and give that the secret "
            f"{SYNC_TOKEN}; without one, the bot uses the workflow's default token"
        )
        report.add_section("On GitHub", _ON_GITHUB)
    report.next_steps.append("fork check")
    return report
