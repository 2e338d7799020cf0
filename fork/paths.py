"""Where upstream's paths stand in the repository."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from fork.wording import printable

TOOL_FOLDER = "fork"
UPSTREAMS = f"{TOOL_FOLDER}/upstreams"
ROOT_UPSTREAM = "."
UPSTREAM_NAME = re.compile(r"(?!.*(?:\.\.|\.lock\Z|\.\Z))[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
CHARTER = "FORK.md"
ATTRIBUTES = ".gitattributes"
FILE, EXECUTABLE, SYMLINK, GITLINK, FOLDER = "100644", "100755", "120000", "160000", "040000"
LFS_POINTER = b"version https://git-lfs"
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"')
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)", re.DOTALL)
_ESCAPED_BYTES = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))

# Names that some file system takes for `.git`.
_GIT_FOLDER = re.compile(r"(?i)(?:\.git|git~1)[. ]*(?::.*)?")
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")

# The rules of git-check-ref-format, and no leading dash, which a command would read as a flag.
_NOT_IN_A_REF = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/]|[/.]$|(^|/)\.|\.lock(/|$)|^@?$"
)


class Taken(NamedTuple):
    """A file, or a folder with all below it. Neither ends in a slash, and the root is empty."""

    source: str
    place: str
    line: int | None = None
    is_folder: bool = False  # it was written as one, so a file or symlink there does not do

    def __str__(self) -> str:
        return f"{self.source or '.'}: {self.place or '.'}"

    @property
    def has_wildcard(self) -> bool:
        """Then the place is a folder, and each match stands in it under its own name."""
        return "*" in self.source or "?" in self.source

    @property
    def source_folder(self) -> str:
        """As far as it is fixed."""
        return re.sub(r"/?[^/]*[*?].*", "", self.source, flags=re.DOTALL)

    def for_path(self, path: str) -> "Taken | None":
        """Without wildcards, as it applies to this path of upstream's."""
        if not self.has_wildcard:
            return self
        wanted, names = self.source.split("/"), path.split("/")
        if len(names) < len(wanted) + self.is_folder or not all(map(_fits, names, wanted)):
            return None
        return Taken("/".join(names[: len(wanted)]), _joined(self.place, names[len(wanted) - 1]))

    def for_place(self, path: str) -> "Taken | None":
        """The same for a path here. Wildcards before the last segment cannot be filled in."""
        if not self.has_wildcard:
            return self
        folder, rest = self.source.rpartition("/")[0], path[len(self.place) :].removeprefix("/")
        is_known = folder == self.source_folder and is_within(path, self.place)
        return self.for_path(_joined(folder, rest)) if is_known else None


class Take(NamedTuple):
    parts: Sequence[Taken] = (Taken("", ""),)

    @property
    def is_whole(self) -> bool:
        """All of upstream, at the root."""
        return all(part.source == part.place == "" for part in self.parts)

    @property
    def places(self) -> list[str]:
        """The outermost ones."""
        places = sorted({part.place for part in self.parts})
        return [p for p in places if not any(is_within(p, other) for other in places if other != p)]

    def holds(self, path: str) -> bool:
        return any(is_within(path, part.place) for part in self.parts)

    def here(self, path: str) -> str | None:
        """The place of a path of upstream's, if it is taken."""
        parts = (part.for_path(path) for part in self.parts)
        return _moved(path, [(part.source, part.place) for part in parts if part])

    def upstream(self, path: str) -> str | None:
        parts = (part.for_place(path) for part in self.parts)
        return _moved(path, [(part.place, part.source) for part in parts if part])

    def under(self, folder: str) -> "Take":
        """For a tree that has upstream's files in this folder."""
        return Take([part._replace(source=_joined(folder, part.source)) for part in self.parts])


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def _joined(*paths: str) -> str:
    return "/".join(filter(None, paths))


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _moved(path: str, moves: list[tuple[str, str]]) -> str | None:
    """The most specific move decides, and of equals the last."""
    fitting = [move for move in reversed(moves) if is_within(path, move[0])]
    if not fitting:
        return None
    old, new = max(fitting, key=lambda move: len(move[0]))
    return _joined(new, path[len(old) :].removeprefix("/"))


class Places:
    """Where one upstream's files, and the tool's files for it, are in the fork.

    The root upstream has no name. All but the name comes from the config."""

    def __init__(
        self,
        name: str = "",
        patch_folder: str | None = None,
        take: Take | None = None,
        submodule: str | None = None,
        *,
        reads_upstreams_paths: bool = True,  # in a patch, beside the repository's own
    ) -> None:
        self.reads_upstreams_paths = reads_upstreams_paths
        folder = f"{UPSTREAMS}/{name}" if name else TOOL_FOLDER
        self.name, self.folder, self.take, self.submodule = name, folder, take or Take(), submodule
        self.ledger = f"{folder}/alignment.ledger"
        self.config = f"{folder}/config.yaml"
        self.lock = f"{folder}/upstream.lock"
        self.essentials = (self.ledger, self.config, self.lock)
        self.pins = f"{folder}/pins.yaml"
        self.patches = patch_folder or f"{folder}/patches"
        self.series = f"{self.patches}/series"
        self.upstream_map = f"{self.patches}/upstream.map"
        self.patch_attributes = f"{self.patches}/{ATTRIBUTES}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Places) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.folder)

    def holds(self, path: str) -> bool:
        """Whether the path is among the tool's files."""
        return path.startswith((self.folder + "/", self.patches + "/"))

    def is_declaration(self, path: str) -> bool:
        """Whether the tool itself reads the file: ledger, config, lock, pins or series."""
        return path in (*self.essentials, self.pins) or is_within(path, self.patches)

    @property
    def may_share_patches(self) -> bool:
        """Whether the patch folder may hold patches to other parts of the repository too."""
        return not (self.take.holds("") or is_within(self.patches, self.folder))

    @property
    def refs(self) -> str:
        return f"refs/fork/upstreams/{self.name}/" if self.name else "refs/fork/"

    @property
    def label(self) -> str:
        """What `fork -u` takes."""
        return self.name or ROOT_UPSTREAM

    def patch_name(self, path: str) -> str:
        return path.removeprefix(self.patches + "/")


def is_lock(path: str) -> bool:
    """Of any upstream."""
    name = path.removeprefix(f"{UPSTREAMS}/").partition("/")[0]
    return path in (Places().lock, Places(name).lock)


class Item(NamedTuple):
    """What a tree holds at a path."""

    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Change(NamedTuple):
    old: Item | None
    new: Item | None

    @property
    def is_edit(self) -> bool:
        """Of content or mode. A file that becomes a symlink or a submodule is replaced."""
        old, new = self
        if old is None or new is None or old == new:
            return False
        return old.mode == new.mode or (old.is_file and new.is_file)

    @property
    def verb(self) -> str:
        return "changed" if self.old and self.new else "added" if self.new else "deleted"


Edits = dict[str, Item | None]  # None removes the path
Changes = dict[str, Change]


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def parents(path: str) -> Iterator[str]:
    """The folders above a path, outermost first."""
    end = path.find("/")
    while end != -1:
        yield path[:end]
        end = path.find("/", end + 1)


def is_inside_tree(path: str) -> bool:
    """Whether the path names a place in a work tree, and neither above it nor in `.git`."""
    return "\0" not in path and all(
        segment.lower() not in ("", ".", "..", ".git") for segment in path.split("/")
    )


def is_safe(path: str) -> bool:
    """As `is_inside_tree`, on every file system."""
    names = _IGNORED_BY_MACOS.sub("", path).split("/")
    return is_inside_tree(path) and not any(map(_GIT_FOLDER.fullmatch, names))


def quote(path: str) -> str:
    return '"' + printable(path.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def attribute_pattern(path: str) -> str:
    """For a line of `.gitattributes` that means just this file."""
    pattern = "/" + re.sub(r"[*?\[\\]", r"\\\g<0>", path)
    return quote(pattern) if re.search(r"\s", path) else pattern


def unquote(quoted: str) -> str:
    """Reads git's C-style quoting. Raises ValueError on an escape that git does not have."""

    def unescape(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 3:
            return bytes([int(match[1], 8)])
        if match[1][0] not in _ESCAPED_BYTES:
            raise ValueError(f"\\{decode(match[1])} is not an escape that git knows")
        return bytes([_ESCAPED_BYTES[match[1][0]]])

    return decode(_ESCAPE.sub(unescape, encode(quoted[1:-1])))


def sides(changes: Mapping[str, Change]) -> tuple[Edits, Edits]:
    """The old version of each path, and the new."""
    return (
        {path: change.old for path, change in changes.items()},
        {path: change.new for path, change in changes.items()},
    )


def is_ref_name(name: str) -> bool:
    """Whether a tag or a branch can have it."""
    return len(name) <= 255 and not _NOT_IN_A_REF.search(name)


def is_commit_id(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-fA-F]{7,64}", name))
