"""`fork init`: writes the files that are missing, and says what is left to do."""

from collections.abc import Iterator

from fork.check.proof import prove
from fork.core.draft import store
from fork.core.fork import Fork
from fork.core.fork_tree import ForkTree
from fork.core.progress import Progress
from fork.git.building import edit_tree
from fork.git.index import Index
from fork.git.repository import Repository
from fork.init import github
from fork.init.existing import ExistingFork, InitOptions
from fork.init.files import SPARE_CHARTER, new_files
from fork.init.splitting import DERIVED, REPLACED
from fork.model.document import scalar
from fork.model.errors import Refused
from fork.model.findings import Finding, Rule, errors_in
from fork.model.ledger import PLACEHOLDER_RATIONALE
from fork.model.paths import CHARTER, CONFIG, LEDGER, LOCK, PATCHES, PINS, Changes
from fork.model.report import Report, Row
from fork.model.series import PATCH_SUFFIXES, SERIES
from fork.model.urls import without_credentials
from fork.model.wording import count, shell_path


def adopt(repo: Repository, request: InitOptions, progress: Progress) -> Report:
    found = ExistingFork(repo, request, progress)
    for path in filter(found.view.get, (LEDGER, CONFIG, LOCK, PINS, SERIES, "fork")):
        message = f"is a file of upstream's at {found.base.tag}, and the tool needs that place"
        hint = "If upstream is itself a fork, adopt from its own upstream, with that URL."
        raise Refused(Rule.PLACE_TAKEN, message, hint, path)
    files = new_files(found)
    remaining = _errors_once_committed(found, files)

    report = Report(f"{'Adopted the fork' if files else 'Already adopted,'} on {found.base}")
    report.lines.append(
        f"It adds {count(len(found.added), 'file')}, deletes {len(found.deleted):,} "
        f"and modifies {len(found.modified):,}."
    )
    report.findings += [error._replace(severity="warning") for error in remaining]
    report.findings += _remarks(found, files)
    report.data |= {
        "base": found.base.as_json(),
        "written": list(files),
        "modified": list(found.modified),
    }
    _describe_files(report, found, files)
    _add_next_steps(report, found, files)
    found.work.write(files)
    return report


def _errors_once_committed(found: ExistingFork, files: dict[str, bytes]) -> list[Finding]:
    tree = edit_tree(found.tree, store(found.repo, {}, found.present | files))
    return errors_in(prove(Fork(ForkTree.of(tree), found.base, found.upstream)).findings)


def _describe_files(report: Report, found: ExistingFork, files: dict[str, bytes]) -> None:
    rows = [Row(path, "extended" if path in found.present else "") for path in _outline(files)]
    report.add_section("Written", rows)
    report.add_section("Kept as they are", [Row(p) for p in found.present if p not in files])
    if patches := sum(path.endswith(PATCH_SUFFIXES) for path in files):
        title = f"Modified upstream files, now recorded in {count(patches, 'patch', 'patches')}"
        report.add_section(f"{title} (`patches: applied`)", list(map(Row, found.modified)))
        report.findings += _suggestions(found.modified)


def _add_next_steps(report: Report, found: ExistingFork, files: dict[str, bytes]) -> None:
    if PLACEHOLDER_RATIONALE.encode() in files.get(LEDGER, b""):
        report.next_steps.append(f"replace each '{PLACEHOLDER_RATIONALE}' in {LEDGER}")
    adding = "git add"
    if ignored := Index(found.repo).ignored(files):
        message = "is ignored by git, so a plain `git add` skips it"
        hint = "Add the files with `git add -f`. Once tracked, they behave like any other."
        report.findings.append(Rule.PLACE_IGNORED.warning(message, hint, ignored[0]))
        adding = "git add -f"
    if files:
        paths = " ".join(map(shell_path, _outline(files)))
        report.next_steps.append(f"{adding} -- {paths} && git commit")
    if found.request.tool_source:
        report.next_steps.append(
            f"give the repository the secret {github.SECRET}: a token that may write "
            "contents, pull requests and workflows"
        )
    report.next_steps.append("fork check")


def _outline(files: dict[str, bytes]) -> list[str]:
    """The paths, with the series as one."""
    folder = PATCHES + "/"
    return list(dict.fromkeys(folder if path.startswith(folder) else path for path in files))


def _remarks(found: ExistingFork, files: dict[str, bytes]) -> Iterator[Finding]:
    if found.view.listing("fork"):
        hint = "Declare further files there one by one, never as fork/**."
        yield Rule.PLACE_TAKEN.note("is upstream's folder too", hint, "fork/")
    if "file://" in (source := found.request.tool_source or "") or source.startswith(("/", ".")):
        message = f"the workflows install the tool from {source}, which a runner must have too"
        yield Rule.TOOL_SOURCE.warning(message, "Edit TOOL_SOURCE in both workflows.")
    if SPARE_CHARTER in files:
        message = f"is upstream's, or not in the ledger, so the charter is {SPARE_CHARTER}"
        yield Rule.PLACE_TAKEN.note(message, path=CHARTER)
    if CONFIG in files and found.upstream.url != without_credentials(found.upstream.url):
        message = "the credentials in upstream's URL were left out"
        hint = "Give them to a git credential helper."
        yield Rule.CREDENTIALS_OMITTED.note(message, hint, CONFIG)


def _suggestions(modified: Changes) -> Iterator[Finding]:
    declaring = "`fork ledger add own PATH --reason WHY` and `fork patches drop NAME PATH`"
    for path in filter(REPLACED.match, modified):
        message = "may be better kept as the fork's own file than as a patch"
        hint = f"If so, run {declaring}."
        yield Rule.SUGGEST_OWN.note(message, hint, path)
    for command, pattern in DERIVED.items():
        derived = filter(pattern.match, modified)
        paths = sorted({"vendor/**" if path.startswith("vendor/") else path for path in derived})
        if not paths:
            continue
        run = f"{command} && go mod vendor" if "vendor/**" in paths else command
        rule = f"regenerate: [{{paths: [{', '.join(map(scalar, paths))}], run: {scalar(run)}}}]"
        message = f"a command derives {', '.join(paths)}, so a patch of them will often conflict"
        hint = f"Run {declaring}, and add to the config: {rule}"
        hint += " The command must then make the fork's own edits too."
        yield Rule.SUGGEST_REGENERATE.note(message, hint)
