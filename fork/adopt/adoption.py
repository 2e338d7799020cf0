"""`fork init`: writes the files that are missing, and overwrites none."""

import os
import re
from importlib import resources
from typing import NamedTuple

from fork.adopt import github
from fork.adopt.base_tag import nearest_tag
from fork.adopt.entries import entries_for
from fork.adopt.splitting import DERIVED, REPLACED, patches_for
from fork.check.proof import prove
from fork.core.snapshot import Snapshot
from fork.core.subject import Subject
from fork.core.upstream import Upstream
from fork.core.voice import Voice
from fork.core.workfiles import WorkFiles
from fork.git.building import edit_tree, write_blobs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.model import ledger as ledger_format
from fork.model import yaml_nodes
from fork.model.config import Config, parse_config
from fork.model.document import scalar
from fork.model.errors import BadInput, Refused
from fork.model.findings import Finding, errors_in
from fork.model.ledger import ADD, PLACEHOLDER_RATIONALE, Entry, parse_ledger
from fork.model.ledger_edit import format_entries, with_entries
from fork.model.lock import Base, format_lock, parse_lock
from fork.model.paths import (
    CHARTER,
    CONFIG,
    FILE,
    LEDGER,
    LOCK,
    PATCHES,
    PINS,
    Change,
    Changes,
    Item,
    decode,
    encode,
)
from fork.model.patterns import Pattern
from fork.model.releases import Releases
from fork.model.report import Report, Row
from fork.model.series import SERIES
from fork.model.urls import URL_HINT, url_problem, without_credentials
from fork.model.wording import count, shell_path
from fork.patches.series import read_series

SPARE_CHARTER = "fork/CHARTER.md"
_LEDGER_HEADING = (
    "# Every path that differs from upstream: <class> <path> <lifetime> <rationale>\n\n"
)


class Request(NamedTuple):
    url: str
    start: str  # the folder that a relative URL counts from
    tag: str | None
    is_overlay: bool
    tool_source: str | None  # set for --github


def known_url(repo: Repository) -> str | None:
    content = WorkFiles(repo).read(CONFIG, yaml_nodes.MAX_BYTES)
    return (
        repo.settings.get("remote.upstream.url") if content is None else parse_config(content).url
    )


def adopt(repo: Repository, request: Request, voice: Voice) -> Report:
    adoption = _Adoption(repo, request, voice)
    adoption.plan()
    findings = adoption.remaining_findings()
    adoption.work.write(adoption.new_files)
    return adoption.report(findings)


class _Adoption:
    def __init__(self, repo: Repository, request: Request, voice: Voice) -> None:
        self.repo, self.request, self.work = repo, request, WorkFiles(repo)
        self.head = repo.resolve("HEAD")
        self.tree = Tree.of(repo, self.head)
        self.notes: list[Finding] = []
        self.new_files: dict[str, bytes] = {}
        limits = {
            LEDGER: ledger_format.MAX_BYTES,
            CONFIG: yaml_nodes.MAX_BYTES,
            LOCK: yaml_nodes.MAX_BYTES,
        }
        self.present = {
            path: content
            for path, limit in limits.items()
            if (content := self._read(path, limit)) is not None
        }
        self.config = (
            parse_config(self.present[CONFIG]) if CONFIG in self.present else self._new_config()
        )
        self.upstream = Upstream(repo, self._url(), self.config.releases, voice.transient)
        self.base = self._base()
        self.tag_tree = Tree.of(repo, self.base.commit)
        self.ledger = parse_ledger(self.present.get(LEDGER, b""))
        self.changes = self._changes()
        self.modified = {
            path: change
            for path, change in self.changes.items()
            if change.old and change.new and not self.ledger.ruling(path, shipped=True)
        }

    def plan(self) -> None:
        for path in (LEDGER, CONFIG, LOCK, PINS, SERIES, "fork"):
            if self.tag_tree.get(path):
                message = (
                    f"is a file of upstream's at {self.base.tag}, and the tool needs that place"
                )
                hint = (
                    "Keep the fork's files on a branch of their own, and fork a release that "
                    "lacks this file."
                )
                raise Refused("place-taken", message, hint, path)
        if self.tag_tree.listing("fork"):
            hint = "Declare further files there one by one, never as fork/**."
            self.notes.append(
                Finding("place-taken", "note", "is upstream's folder too", hint, "fork/")
            )
        self._plan_patches()
        self._plan_charter()
        self._plan(CONFIG, self._config_text())
        self._plan(LOCK, format_lock(self.base))
        workflows = github.workflows(self.request.tool_source) if self.request.tool_source else {}
        for path, content in workflows.items():
            self._plan(path, content)
        self._plan_ledger(list(workflows))

    def remaining_findings(self) -> list[Finding]:
        """What the check will say once the files are committed."""
        files = self.present | self.new_files
        oids = write_blobs(self.repo, list(files.values()))
        tree = edit_tree(
            self.tree, {path: Item(FILE, oid) for path, oid in zip(files, oids, strict=True)}
        )
        errors = errors_in(prove(Subject(Snapshot.of(tree), self.base, self.upstream)).findings)
        return [error._replace(severity="warning") for error in errors]

    def report(self, remaining: list[Finding]) -> Report:
        written = [path for path in self.new_files if not path.startswith(PATCHES + "/")]
        patches = [
            path for path in self.new_files if path.startswith(PATCHES + "/") and path != SERIES
        ]
        added = sum(change.old is None for change in self.changes.values())
        deleted = sum(change.new is None for change in self.changes.values())
        report = Report(
            f"Adopted the fork on {self.base}"
            if self.new_files
            else f"Already adopted, on {self.base}"
        )
        report.lines.append(
            f"It adds {count(added, 'file')}, deletes {deleted:,} and modifies "
            f"{len(self.modified):,}."
        )
        rows = [Row(path, "extended" if path in self.present else "") for path in written]
        rows += [Row(f"{PATCHES}/", count(len(patches), "patch", "patches"))] if patches else []
        report.add_section("Written", rows)
        report.add_section(
            "Kept as they are", [Row(path) for path in self.present if path not in self.new_files]
        )
        if patches:
            title = "Modified upstream files, now recorded as patches (`patches: applied`)"
            report.add_section(title, [Row(path) for path in self.modified])
            self.notes += _suggestions(self.modified)
        ignored = self._ignored()
        report.findings = remaining + self.notes
        if PLACEHOLDER_RATIONALE.encode() in self.new_files.get(LEDGER, b""):
            report.next_steps.append(f"replace each '{PLACEHOLDER_RATIONALE}' in {LEDGER}")
        if self.new_files:
            paths = dict.fromkeys([*written, *([PATCHES] if patches else [])])
            report.next_steps.append(
                f"git add{' -f' * ignored} -- {' '.join(map(shell_path, paths))} && git commit"
            )
        if self.request.tool_source:
            report.next_steps.append(
                f"give the repository the secret {github.SECRET}: a token that may write "
                "contents, pull requests and workflows"
            )
        report.next_steps.append("fork check")
        report.data |= {
            "base": self.base.as_json(),
            "written": list(self.new_files),
            "modified": list(self.modified),
        }
        return report

    def _read(self, path: str, limit: int) -> bytes | None:
        content = self.work.read(path, limit)
        return self.tree.read(path, limit) if content is None and self._is_sparse(path) else content

    def _is_sparse(self, path: str) -> bool:
        """Whether the file is absent only because the checkout leaves it out."""
        return self.repo.git.text("ls-files", "-t", "--", path).startswith("S")

    def _plan(self, path: str, content: bytes) -> None:
        if path not in self.present and not self.work.exists(path):
            self.new_files[path] = content

    def _new_config(self) -> Config:
        """A tag such as api/v1.2.0 names a component, whose releases are the ones to follow."""
        component = re.match(r"[^0-9*?\\]+(?=[0-9]+[._][0-9])", self.request.tag or "")
        patterns = (
            (Pattern(component[0], "*"),) if component and component[0].lower() != "v" else ()
        )
        return Config(releases=Releases(patterns), is_overlay=self.request.is_overlay)

    def _url(self) -> str:
        url = self.request.url
        if problem := url_problem(url):
            raise BadInput("bad-url", problem, URL_HINT)
        if url != self.config.url and ":" not in url and not os.path.isabs(url):
            url = os.path.relpath(os.path.join(self.request.start, url), self.work.top)
        if self.config.url and without_credentials(url) != without_credentials(self.config.url):
            hint = "Leave out --upstream, or change the URL there."
            raise Refused(
                "already-adopted", f"already names {self.config.url} as upstream", hint, CONFIG
            )
        if url != without_credentials(url) and not self.config.url:
            message = "the credentials in upstream's URL were left out"
            self.notes.append(
                Finding(
                    "credentials-omitted",
                    "note",
                    message,
                    "Give them to a git credential helper.",
                    CONFIG,
                )
            )
        return url

    def _base(self) -> Base:
        if LOCK in self.present:
            lock = parse_lock(self.present[LOCK])
            if self.request.tag not in (None, lock.tag):
                hint = "Move it with `fork sync TAG`, or delete the lock and run this again."
                raise Refused(
                    "already-adopted", f"already names {lock.tag} as the base", hint, LOCK
                )
            return self.upstream.base(lock.tag)
        if self.request.tag is None:
            return nearest_tag(self.upstream, self.tree)
        return self.upstream.base(self.request.tag)

    def _changes(self) -> Changes:
        if self.config.is_overlay:
            return {path: Change(None, item) for path, item in self.tree.walk()}
        return self.tag_tree.changes_to(self.tree)

    def _has_series(self) -> bool:
        return self.work.exists(PATCHES) or bool(self.tree.listing(PATCHES))

    def _plan_patches(self) -> None:
        if not self.modified or CONFIG in self.present:
            return
        if self._has_series():
            # The fork keeps patches already. They are applied if they touch what is modified.
            paths = {
                path
                for patch in read_series(self.tree, self.upstream.url).patches
                for path in patch.paths
            }
            self.config = self.config._replace(patches_applied=not paths.isdisjoint(self.modified))
            return
        patches = patches_for(self.repo, self.base.commit, self.head, self.modified)
        self.new_files |= {patch.path: patch.content for patch in patches}
        self.new_files[SERIES] = "".join(f"{patch.name}\n" for patch in patches).encode()
        if any(b"\r" in patch.content for patch in patches) or self.tree.get(".gitattributes"):
            self.new_files[f"{PATCHES}/.gitattributes"] = (
                b"# Patches are bytes.\n* -text -filter -whitespace\n"
            )
        self.config = self.config._replace(patches_applied=True)

    def _plan_charter(self) -> None:
        if LOCK in self.present or (self.work.exists(CHARTER) and not self.tag_tree.get(CHARTER)):
            return
        is_undeclared = LEDGER in self.present and not self.ledger.ruling(CHARTER, shipped=False)
        path = SPARE_CHARTER if self.tag_tree.get(CHARTER) or is_undeclared else CHARTER
        if path != CHARTER:
            why = "is upstream's" if self.tag_tree.get(CHARTER) else "is not in the ledger"
            message = f"{why}, so the charter is {path}"
            self.notes.append(Finding("place-taken", "note", message, path=CHARTER))
        self._plan(path, (resources.files(__package__) / "templates/charter.md").read_bytes())

    def _config_text(self) -> bytes:
        lines = ["upstream:", f"  url: {scalar(without_credentials(self.upstream.url))}"]
        lines += [f"  tags: {scalar(str(pattern))}" for pattern in self.config.releases.patterns]
        lines += ["layout: overlay"] * self.config.is_overlay + [
            "patches: applied"
        ] * self.config.patches_applied
        return encode("\n".join(lines) + "\n")

    def _plan_ledger(self, workflows: list[str]) -> None:
        declared = [
            Entry(ADD, Pattern(path), (), github.WORKFLOWS[path.rpartition("/")[2]])
            for path in workflows
        ]
        if LEDGER in self.present:
            if entries := [
                e for e in declared if not self.ledger.ruling(e.pattern.prefix, shipped=False)
            ]:
                self.new_files[LEDGER] = with_entries(self.present[LEDGER], entries)
            return
        added = {path for path, change in self.changes.items() if change.old is None}
        added |= {LEDGER, *self.present, *self.new_files}
        deleted = {path for path, change in self.changes.items() if change.new is None}
        entries = entries_for(self.tag_tree, added - set(workflows), deleted)
        entries = sorted([*entries, *declared], key=lambda entry: entry.kind)
        self.new_files[LEDGER] = encode(_LEDGER_HEADING + format_entries(entries))

    def _ignored(self) -> bool:
        names = encode("".join(path + "\0" for path in self.new_files))
        found = self.repo.git.attempt(
            "check-ignore", "-z", "--stdin", stdin=names, env={"GIT_LITERAL_PATHSPECS": "0"}
        )
        if ignored := decode(found.stdout).split("\0")[:-1]:
            message = (
                f"is ignored by git{f', as are {len(ignored) - 1} more' if ignored[1:] else ''}, "
                "so a plain `git add` skips it"
            )
            hint = (
                "Add the files with `git add -f`, as below. Once tracked, they behave "
                "like any other."
            )
            self.notes.append(Finding("place-ignored", "warning", message, hint, ignored[0]))
        return bool(ignored)


def _suggestions(modified: Changes) -> list[Finding]:
    notes = []
    for path in filter(REPLACED.match, modified):
        hint = (
            f"If so, take it out of its patch, and run: fork ledger add own {shell_path(path)} "
            "--reason WHY"
        )
        notes.append(
            Finding(
                "suggest-own",
                "note",
                "may be better kept as the fork's own file than as a patch",
                hint,
                path,
            )
        )
    for command, pattern in DERIVED.items():
        if paths := sorted(
            {"vendor/**" if p.startswith("vendor/") else p for p in modified if pattern.match(p)}
        ):
            run = f"{command} && go mod vendor" if "vendor/**" in paths else command
            rule = f"regenerate: [{{paths: [{', '.join(map(scalar, paths))}], run: {scalar(run)}}}]"
            hint = (
                f"Take them out of their patch, declare them `own`, and add to the config: {rule}"
            )
            notes.append(
                Finding(
                    "suggest-regenerate",
                    "note",
                    f"a command derives {', '.join(paths)}, so a patch of them will often conflict",
                    hint,
                )
            )
    return notes
