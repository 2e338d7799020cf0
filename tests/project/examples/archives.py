"""An application vendors a tarball with one edit, and the next release is out."""

from archives import Shelf

LIMITS = "#define TIMEOUT {}\n#define RETRIES 3\n#define MAX_HEADERS 100\n#define MAX_BODY {}\n"


def build(folder, serve, monkeypatch):
    shelf = Shelf(folder)
    shelf.publish("1.0.0", {"limits.h": LIMITS.format(30, 1000), "version.h": "1.0.0\n"})
    shelf.publish("1.1.0", {"limits.h": LIMITS.format(30, 2000), "version.h": "1.1.0\n"})
    files = {"third/limits.h": LIMITS.format(300, 1000), "third/version.h": "1.0.0\n"}
    return shelf.adopted("--base", "1.0.0", "--edits", "ledger", files=files), {}
