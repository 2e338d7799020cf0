"""Release archives, and registries that list them."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler

from harness import Link, Program, Repo, numbered

CORE = numbered("core")


def packed(files, form="tar.gz", top="widget/"):
    """A value may also be a function that changes the tar's header."""
    content = io.BytesIO()
    pairs = files.items() if isinstance(files, dict) else files
    if form == "zip":
        with zipfile.ZipFile(content, "w") as archive:
            for name, text in pairs:
                member = zipfile.ZipInfo(top + name)
                kinds = {Link: 0o120777, Program: 0o100755}
                member.external_attr = kinds.get(type(text), 0o100644) << 16
                archive.writestr(member, text, zipfile.ZIP_DEFLATED)
        return content.getvalue()
    with tarfile.open(fileobj=content, mode="w:" + form.partition(".")[2]) as archive:
        for name, text in pairs:
            member, data = tarfile.TarInfo(top + name), b""
            if callable(text):
                text(member)
            elif isinstance(text, Link):
                member.type, member.linkname = tarfile.SYMTYPE, text
            else:
                data = text if isinstance(text, bytes) else text.encode()
                member.size, member.mode = len(data), 0o755 if isinstance(text, Program) else 0o644
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


class Shelf:
    """A folder of archives, which it also serves as a Python index and an npm registry."""

    def __init__(self, folder):
        self.folder, self.asked, self.yanked, self.hashes = folder / "shelf", [], set(), {}
        self.folder.mkdir()
        self.template = f"{self.folder.as_uri()}/widget-{{version}}.tar.gz"

    def publish(self, version, files=None, name="widget-{}.tar.gz", **how):
        files = files or {"core.c": CORE, "stamp.h": f"{version}\n"}
        content = files if isinstance(files, bytes) else packed(files, **how)
        (self.folder / name.format(version)).write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def adopted(self, *flags, files=None, source=None, place="./:third/"):
        repo = Repo.create(self.folder.with_name("host"))
        repo.commit({"BUILD": "ours\n"} | (files or {}), "Start")
        taking = ["--take", place] if place else []
        repo.fork("init", "--archive", source or self.template, *taking, *flags)
        repo.commit(message="Adopt")
        return repo

    def _digest(self, file, name):
        return self.hashes.get(file.name) or hashlib.new(name, file.read_bytes()).hexdigest()

    def _page(self, path):
        files = sorted(self.folder.iterdir())
        if path == "/simple/widget/":
            return "".join(
                f'<a href="/{x.name}#sha256={self._digest(x, "sha256")}"'
                f"{' data-yanked' * (x.name in self.yanked)}>{x.name}</a>"
                for x in files
            ).encode()
        if path in ("/npm/widget", "/npm/@us%2Fwidget", "/npm/@us%2fwidget"):
            sums = {x: base64.b64encode(bytes.fromhex(self._digest(x, "sha512"))) for x in files}
            versions = {
                x.name[7:-7]: {
                    "dist": {"tarball": f"/{x.name}", "integrity": f"sha512-{y.decode()}"}
                }
                for x, y in sums.items()
            }
            return json.dumps({"versions": versions}).encode()
        return file.read_bytes() if (file := self.folder / path[1:]).is_file() else None

    def serve(self, serve, headers=None):
        shelf = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                shelf.asked.append((self.path, self.headers.get("Authorization")))
                body = shelf._page(self.path)
                self.send_response(404 if body is None else 200)
                for name, value in (headers or {}).items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(body or b"")))
                self.end_headers()
                self.wfile.write(body or b"")

        return f"http://{serve(Handler)}"

    @property
    def downloads(self):
        return [path for path, _ in self.asked if path.startswith("/widget-")]
