"""Writes blobs that are too many or too large to hold, and only once all of them are known."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from fork.git.process import GitFailed
from fork.git.repository import Repository
from fork.paths import decode


class BlobSpool:
    def __init__(self, file: IO[bytes], hash_name: str) -> None:
        self._file, self._hash_name = file, hash_name

    def add(self, content: IO[bytes], size: int) -> str:
        """Returns its id. Raises EOFError unless it has just that size."""
        digest = hashlib.new(self._hash_name, b"blob %d\0" % size)
        self._file.write(b"blob\ndata %d\n" % size)
        while size > 0 and (piece := content.read(min(size, 1 << 20))):
            digest.update(piece)
            size -= self._file.write(piece)
        if size or content.read(1):
            raise EOFError
        return digest.hexdigest()


@contextmanager
def spooling_blobs(repo: Repository) -> Iterator[BlobSpool]:
    """Git gets them at the end of the block, unless that raises."""
    with tempfile.TemporaryFile() as file:
        yield BlobSpool(file, repo.hash_name)
        file.seek(0)
        flags = ("--quiet", "--depth=0", "--big-file-threshold=8m")
        with repo.git.start("fast-import", *flags, stdin=file) as process:
            stderr = process.communicate()[1]
        if process.returncode:
            raise GitFailed("fast-import", decode(stderr))
