"""Reads a tar or zip archive into git's objects. It runs nothing, and trusts no name or size."""

import bz2
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple, cast

from fork.findings import Refused, Rule
from fork.git.building import tree_of
from fork.git.importing import BlobSpool, spooling_blobs
from fork.git.repository import Repository
from fork.git.trees import Tree
from fork.paths import EXECUTABLE, FILE, FOLDER, SYMLINK, Item, decode, encode, is_safe, parents
from fork.wording import excerpt

MAX_ENTRIES = 200_000
MAX_BYTES = 2 << 30  # packed, and unpacked
MAX_GROWTH = 200  # times its packed size, once it is past `USUAL_BYTES`
USUAL_BYTES = 64 << 20
MAX_LISTING = 24 << 20  # of all names, and of what the library may read in one piece
MAX_NAME = 4096

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError)
_ODD_HEADERS = (ValueError, RecursionError, NotImplementedError, OverflowError)
_HARD_LINK = "hard link"


class _Unfit(Exception):
    """Says what the archive has."""


class _Entry(NamedTuple):
    name: str
    mode: str  # git's, or `_HARD_LINK`; empty for anything else
    size: int = 0
    open: Callable[[], IO[bytes] | None] = io.BytesIO
    target: str = ""  # of a hard link


class _Bounded(io.RawIOBase):
    """The libraries read a header whole, however large it says it is."""

    def __init__(self, file: IO[bytes] | io.BufferedIOBase, most: int) -> None:
        self._file, self._most, self.last = file, most, b""

    def read(self, size: int = -1) -> bytes:
        self._require(self.tell())
        self.last = self._file.read(min(size, MAX_LISTING + 1) if size >= 0 else MAX_LISTING + 1)
        if len(self.last) > MAX_LISTING:
            raise _Unfit(f"headers of over {MAX_LISTING >> 20} MiB")
        return self.last

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._require(offset)
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True

    def _require(self, offset: int) -> None:
        if offset > self._most:
            raise _too_large(self._most)


def unpack(repo: Repository, file: IO[bytes], label: str) -> Tree:
    """Its files, less a single top folder. If it is refused, nothing was written."""
    most = min(MAX_BYTES, max(USUAL_BYTES, MAX_GROWTH * file.seek(0, io.SEEK_END)))
    try:
        with spooling_blobs(repo) as spool:
            files = _without_top_folder(_read_files(_entries(file, most), spool, most))
    except _Unfit as unfit:
        raise _refusal(label, f"has {unfit}") from None
    except (*_DAMAGE, *_ODD_HEADERS, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # the disk's, and not the archive's
            raise
        raise _refusal(label, "is damaged, or is no tar or zip archive") from None
    tree = tree_of(repo, files)
    if tree.count() != len(files):  # git drops what it cannot hold
        lost = min(path for path in files if tree.get(path) is None)
        raise _refusal(label, f"has {excerpt(lost)}, which git cannot hold")
    return tree


def _entries(file: IO[bytes], most: int) -> Iterator[_Entry]:
    file.seek(0)
    start = file.read(6)
    file.seek(0)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _of_a_zip(_Bounded(file, MAX_BYTES))
    opening = next((x for magic, x in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    return _of_a_tar(_Bounded(opening(file) if opening else file, most))


def _of_a_tar(stream: _Bounded) -> Iterator[_Entry]:
    with tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8") as archive:
        while member := archive.next():
            vars(archive)["members"].clear()  # it would keep every header
            if member.isfile():
                mode = EXECUTABLE if member.mode & stat.S_IXUSR else FILE
                yield _Entry(member.name, mode, member.size, partial(archive.extractfile, member))
            elif member.issym():
                target = encode(member.linkname)
                yield _Entry(member.name, SYMLINK, len(target), partial(io.BytesIO, target))
            elif member.islnk():
                yield _Entry(member.name, _HARD_LINK, target=member.linkname)
            else:
                yield _Entry(member.name, FOLDER if member.isdir() else "")
    if stream.last.strip(b"\0"):  # the library takes a damaged header for the end
        raise tarfile.ReadError
    while stream.read(1 << 20):  # the checksum is at the very end
        pass


def _of_a_zip(stream: _Bounded) -> Iterator[_Entry]:
    with zipfile.ZipFile(cast(IO[bytes], stream)) as archive:
        for member in archive.infolist():
            is_encrypted, is_utf_8 = member.flag_bits & 0x1, member.flag_bits & 0x800
            # The library bounds only these while it inflates them.
            if is_encrypted or member.compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                raise _Unfit("a file that is encrypted, or packed otherwise than by deflate")
            bits, name = member.external_attr >> 16, member.orig_filename
            modes = {
                0: EXECUTABLE if bits & stat.S_IXUSR else FILE,
                stat.S_IFLNK: SYMLINK,
                stat.S_IFDIR: FOLDER,
            }
            kind = 0 if stat.S_ISREG(bits) else stat.S_IFMT(bits)
            yield _Entry(
                name if is_utf_8 else decode(name.encode("cp437")),
                FOLDER if name.endswith("/") else modes.get(kind, ""),
                member.file_size,
                partial(archive.open, member),
            )


def _read_files(entries: Iterator[_Entry], spool: BlobSpool, most: int) -> dict[str, Item]:
    files, folders, size, listing = dict[str, Item](), set[str](), 0, 0
    for number, entry in enumerate(entries, 1):
        size, listing = (
            size + entry.size,
            listing + len(entry.name) * (1 + entry.name.count("/") // 16),
        )
        if number > MAX_ENTRIES or listing > MAX_LISTING:
            raise _Unfit(f"over {MAX_ENTRIES:,} entries, or {MAX_LISTING >> 20} MiB of names")
        if size > most:
            raise _too_large(most)
        path = _path_of(entry)
        folders.update(parents(path), [path] if entry.mode == FOLDER else [])
        if entry.mode == FOLDER:
            continue
        if entry.mode == _HARD_LINK:
            item = files.get(_plain(entry.target))
        else:
            item = Item(entry.mode, spool.add(entry.open() or io.BytesIO(), entry.size))
        if item is None:
            raise _Unfit(f"{excerpt(path)}, a hard link to none of its files")
        if files.setdefault(path, item) != item:
            raise _Unfit(f"two different files named {excerpt(path)}")
    if clash := min(folders & files.keys(), default=None):
        raise _Unfit(f"{excerpt(clash)} both as a file and as a folder")
    if not files:
        raise _Unfit("no files")
    return files


def _path_of(entry: _Entry) -> str:
    path = _plain(entry.name)
    is_root = not path and entry.mode == FOLDER
    if entry.name.startswith("/") or not (is_root or is_safe(path.replace("\\", "/"))):
        raise _Unfit(f"{excerpt(entry.name)}, which leads out of it or into .git")
    if len(path) > MAX_NAME:
        raise _Unfit(f"a name of over {MAX_NAME:,} characters")
    if not entry.mode:
        raise _Unfit(f"{excerpt(path)}, a device or a pipe")
    return path


def _plain(name: str) -> str:
    return "/".join(segment for segment in name.split("/") if segment not in ("", "."))


def _without_top_folder(files: dict[str, Item]) -> dict[str, Item]:
    parts = [path.partition("/") for path in files]
    if len({top for top, _, _ in parts}) > 1 or not parts[0][2]:
        return files
    return {rest: item for (_, _, rest), item in zip(parts, files.values(), strict=True)}


def _too_large(most: int) -> _Unfit:
    return _Unfit(f"over {most >> 20:,} MiB in it, the limit for one of its size")


def _refusal(label: str, why: str) -> Refused:
    hint = "See that upstream.archive names the right file. If it does, tell upstream."
    return Refused(Rule.BAD_ARCHIVE, f"the archive of {label} {why}", hint)
