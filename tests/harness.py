"""Real git repositories to test on, and the command line to test."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import templates
import tripped
from click.testing import CliRunner

from fork.cli.main import fork

ROOT = Path(__file__).parent.parent
FORK = str(Path(sys.executable).with_name("fork"))
CHECK_ALIGNMENT = str(Path(sys.executable).with_name("check-alignment"))
LEDGER, CONFIG, LOCK = "fork/alignment.ledger", "fork/config.yaml", "fork/upstream.lock"
PINS, DOCKERFILE = "fork/pins.yaml", "fork/Dockerfile"
BASE_LEDGER = "add fork/** permanent the overlay\n"
HEADER = b"# Why we need it \xe9\r\nUntil: pr:1\n\n"
HOSTILE = "@all #12 GH-3 <img src=x> [a](http://b) www.c.org `tick ``` *x* | :smile: </details>"


def git_version():
    words = subprocess.check_output(["git", "version"], text=True).split()[2]
    return tuple(map(int, words.split(".")[:2]))


def numbered(word, total=30, **replacements):
    """A file of distinct lines. `l3="x"` replaces the third, and None removes it."""
    lines = (replacements.get(f"l{n}", f"{word} line {n}") for n in range(1, total + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


class Link(str):
    """A symlink's target, as a file's content."""


class Program(str):
    """An executable file's content."""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    def found(self, severity="error"):
        return [(f["rule"], f["path"]) for f in self.json["findings"] if f["severity"] == severity]

    def rules(self, severity="error"):
        return [rule for rule, _ in self.found(severity)]


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *flags):
        def build(place):
            subprocess.run(["git", "init", "-q", "-b", "main", *flags, place], check=True)

        templates.make(path, ("empty", flags), build)
        return cls(path)

    def git(self, *args, stdin=None, check=True):
        done = subprocess.run(
            ["git", *map(str, args)], cwd=self.path, input=stdin, capture_output=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return os.fsdecode(done.stdout).removesuffix("\n")

    def clone(self, name, *flags):
        target = self.path.parent / name
        self.git("clone", "-q", *flags, self.path.as_uri(), target)
        return Repo(target)

    def write(self, files):
        for name in [name for name, content in files.items() if content is None]:
            (self.path / name).unlink()
            for folder in (self.path / name).parents:
                if any(folder.iterdir()):
                    break
                folder.rmdir()
        for name, content in files.items():
            if content is None:
                continue
            place = self.path / name
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
            if isinstance(content, Link):
                place.symlink_to(content)
            else:
                place.write_bytes(content if isinstance(content, bytes) else content.encode())
                place.chmod(0o755 if isinstance(content, Program) else 0o644)

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def has(self, name):
        return os.path.lexists(self.path / name)

    def commit(self, files=None, message="Change something", tag=None):
        self.write(files or {})
        self.git("add", "--all", "--force")
        return self.commit_index(message, tag)

    def commit_index(self, message="Change something", tag=None):
        self.git("commit", "-q", "--allow-empty", "-m", message)
        if tag:
            self.git("tag", tag)
        return self.head

    def append(self, name, text):
        return self.commit({name: self.read(name) + text})

    @property
    def head(self):
        return self.resolve("HEAD")

    def resolve(self, ref):
        """A full ref name's id. Git is asked unless plain files have the answer."""
        try:
            text = (self.path / ".git" / ref).read_text()
        except OSError:
            text = ""
        if re.fullmatch(r"[0-9a-f]{40,64}\n", text):
            return text[:-1]
        if text.startswith("ref: refs/heads/") and (self.path / ".git" / text[5:-1]).is_file():
            return self.resolve(text[5:-1])
        return self.git("rev-parse", ref)

    def tree(self, revision="HEAD"):
        records = self.git("ls-tree", "-r", "-z", revision).split("\0")[:-1]
        return {path: facts for facts, _, path in (record.partition("\t") for record in records)}

    def is_clean(self):
        return not self.git("status", "--porcelain")

    def files(self):
        found = {}
        for top, folders, names in os.walk(self.path):
            if Path(top) == self.path:
                folders[:] = [name for name in folders if name != ".git"]
            for place in (Path(top, name) for name in [*names, *folders]):
                if place.is_symlink() or place.is_file():
                    content = os.readlink(place) if place.is_symlink() else place.read_bytes()
                    found[str(place.relative_to(self.path))] = (
                        content,
                        place.lstat().st_mode & 0o100,
                    )
        return found

    def state(self):
        """All that a refusal must leave as it was."""
        refs = self.git("for-each-ref", "refs/heads", "refs/tags", "refs/fork/pending")
        return refs, self.head, self.git("ls-files", "--stage", "-v", "-z"), self.files()

    def fork(self, *args, code=0):
        """Runs the command line in this process, which is several times faster than a new one."""
        separate = (
            {"mix_stderr": False} if "mix_stderr" in CliRunner.__init__.__code__.co_varnames else {}
        )
        words = ["-C", str(self.path), *map(str, args)]
        done = CliRunner(**separate).invoke(fork, words, prog_name="fork", catch_exceptions=False)
        result = Result(done.exit_code, done.stdout, done.stderr)
        tripped.record(result.text)
        assert code is None or result.code == code, result.text
        return result

    def ask(self, *args, code=0):
        return self.fork(*args, "--format", "json", code=code)

    def refuses(self, *args, code=1):
        """Runs a command that must fail and change nothing."""
        before = self.state()
        result = self.ask(*args, code=code)
        assert self.state() == before
        assert all(f["hint"] for f in result.json["findings"] if f["severity"] == "error")
        return result

    def spawn(self, *args, env=None, program=FORK, **options):
        done = subprocess.run(
            [program, *map(str, args)],
            cwd=self.path,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=120,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        tripped.record(done.stdout + done.stderr)
        return Result(done.returncode, done.stdout, done.stderr)


class World:
    """An upstream at v1.0.0, and forks of it."""

    def __init__(self, folder, files, *flags):
        self.folder, self.flags = Path(folder), flags
        self.upstream = Repo(self.folder / "upstream")
        templates.make(
            self.upstream.path,
            ("upstream", flags, *((name, type(each), each) for name, each in files.items())),
            lambda place: Repo.create(place, *flags).commit(files, "Start", tag="v1.0.0"),
        )

    def release(self, files, tag="v2.0.0", message="Release"):
        return self.upstream.commit(files, message, tag)

    def fork(self, files=None, ledger="", config="", tag="v1.0.0", flags=()):
        def build(place):
            start = Repo.create(place, *self.flags, *flags)
            start.git("fetch", "-q", "--no-tags", self.upstream.path, f"refs/tags/{tag}")
            start.git("reset", "-q", "--hard", "FETCH_HEAD")
            (start.path / ".git/FETCH_HEAD").unlink()  # it names one test's upstream

        repo = Repo(self.folder / "fork")
        key = ("fork", self.upstream.resolve(f"refs/tags/{tag}"), *self.flags, *flags)
        templates.make(repo.path, key, build)
        own = {
            LEDGER: BASE_LEDGER + ledger,
            CONFIG: f"upstream:\n  url: {self.upstream.path}\n{config}",
            LOCK: f"tag: {tag}\ncommit: {repo.head}\n",
        }
        repo.commit(own | (files or {}), "Adopt")
        return repo

    def downstream(self, files, *flags, name="downstream"):
        """A repository with a history of its own, adopted with these flags."""
        repo = Repo.create(self.folder / name, *self.flags)
        repo.commit({"README.md": "ours\n"} | files, "Start")
        repo.fork("init", "--upstream", self.upstream.path, *flags)
        repo.commit(message="Adopt")
        return repo

    def diff(self, files, *flags):
        """A patch that makes these edits to upstream's HEAD."""
        self.upstream.write(files)
        self.upstream.git("add", "--all")
        command = ["git", "diff", "--cached", "--binary", *flags]
        patch = subprocess.check_output(command, cwd=self.upstream.path)
        self.upstream.git("reset", "-q", "--hard")
        return patch

    def assert_exact(self, repo, tag, revision="HEAD", deleted=(), owned=()):
        """By plain git: the fork is the tag, less these, plus `fork/` and those."""
        tree = repo.tree(revision)
        theirs = {
            p: item
            for p, item in self.upstream.tree(f"refs/tags/{tag}").items()
            if p not in deleted
        }
        assert {
            p: item for p, item in tree.items() if not p.startswith("fork/") and p not in owned
        } == {p: item for p, item in theirs.items() if p not in owned}
        assert set(owned) <= tree.keys()
        repo.fork("check", "--rev", revision)


def series(**patches):
    files = {f"fork/patches/{name}.patch": content for name, content in patches.items()}
    return files | {"fork/patches/series": "".join(f"{name}.patch\n" for name in patches)}


def patched(world, header=HEADER, config="", **more):
    """A fork whose first patch, `one`, edits line 10 of the app. With a config, it is applied."""
    ours = {"src/app.py": numbered("app", l10="ours")}
    files = series(one=header + world.diff(ours), **more)
    return world.fork(files | (ours if config else {}), config=config)


def edited(world, files, ledger=None, **options):
    """A fork with these versions of upstream's files, by default each declared `edit`."""
    ledger = ledger or "".join(f"edit {path} permanent why {path}\n" for path in sorted(files))
    return world.fork(files, ledger, **options)


def entries(repo):
    """The ledger's classes and paths, less the first."""
    return [" ".join(line.split()[:2]) for line in repo.read(LEDGER).splitlines()[1:] if line]


def pinned(world, until, spec="transformers==5.14.1", line="RUN pip install a {}\n", **options):
    pins = (
        f"# ours\nlib:\n  spec: {spec}\n  reason: no boot\n  files: [{DOCKERFILE}]\n  "
        f"until: '{until}'\n"
    )
    return world.fork({PINS: pins, DOCKERFILE: line.format(spec)}, **options)


def wheel_bytes(filename, python="", payload=b""):
    """A wheel of that name, with this `Requires-Python`."""
    name, version, *_ = filename.split("-")
    fields = f"Name: {name}\nVersion: {version}\n" + f"Requires-Python: {python}\n" * bool(python)
    folder = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(f"{folder}/METADATA", f"Metadata-Version: 2.1\n{fields}\n")
        archive.writestr(f"{folder}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{name}/data", payload)
    return content.getvalue()


def outcomes(result):
    return {patch["name"]: patch["outcome"] for patch in result.json["patches"]}


def waiting_in(repo):
    """The worktree that holds the conflict."""
    [folder] = (repo.path / ".git/fork/worktrees").iterdir()
    return Repo(folder)


def exported(repo):
    """The id of the source tree: the tag with the series applied."""
    return repo.ask("export", "--ref", "x" + repo.head).json["tree"]


def built(repo, path):
    """A text file of the source tree."""
    return repo.git("show", f"{exported(repo)}:{path}") + "\n"


class Page(HTMLParser):
    """The tags of some HTML, and the text that is not set as code."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.prose, self.depth = set(), "", 0
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.depth += tag == "code"

    def handle_endtag(self, tag):
        self.depth -= tag == "code"

    def handle_data(self, data):
        self.prose += data * (not self.depth)
