"""The preflight's verdict, held against that of the pip beside the tool."""

import html
import json
import os
import random
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler

import pytest
from conftest import KEPT
from harness import wheel_bytes

MINOR, PATCH = f"3.{sys.version_info.minor}", sys.version_info.micro
NEXT, OTHER = f">=3.{sys.version_info.minor + 1}", "cp27-cp27m-manylinux1_x86_64"


def wheel(version, tag="py3-none-any", python="", listed="", yanked=False, content=None):
    """`python` is in its METADATA, and `listed` on the index."""
    name = f"foo-{version}-{tag}.whl"
    return name, wheel_bytes(name, python) if content is None else content, listed, yanked


CASES = {
    "metadata": ("foo==1.0", [wheel("1.0", python=NEXT)], False),
    "metadata-unlike-the-index": ("foo", [wheel("1.0", python=NEXT, listed=">=3")], False),
    "listed": ("foo", [wheel("1.0", listed=NEXT)], False),
    "back-to-an-older": ("foo", [wheel("2.0", python=NEXT), wheel("1.0")], True),
    "not-to-another-wheel": (
        "foo",
        [wheel("1.0", f"py3{sys.version_info.minor}-none-any", NEXT), wheel("1.0")],
        False,
    ),
    "higher-build": ("foo", [wheel("1.0", "2-py3-none-any"), wheel("1.0", python=NEXT)], True),
    "patch-release": ("foo", [wheel("1.0", python=f">={MINOR}.{PATCH}")], True),
    "later-patch-release": ("foo", [wheel("1.0", python=f">{MINOR}.{PATCH}")], False),
    "invalid-python": ("foo", [wheel("1.0", python="three")], True),
    "marker": (f"foo; python_full_version>='{MINOR}.{PATCH}'", [wheel("1.0", OTHER)], False),
    "other-marker": (f"foo; python_full_version<'{MINOR}.{PATCH}'", [wheel("1.0", OTHER)], True),
    "only-pre": ("foo", [wheel("1.1.dev5")], True),
    "only-pre-fits": ("foo", [wheel("1.1rc1"), wheel("1.0", OTHER)], True),
    "only-pre-is-listed": ("foo", [wheel("1.1rc1"), wheel("1.0", listed=NEXT)], True),
    "final-hides-pre": ("foo", [wheel("1.1rc1"), wheel("1.0", python=NEXT)], False),
    "yanked-hides-pre": ("foo", [wheel("1.1rc1"), wheel("1.0", yanked=True)], False),
    "named-pre": ("foo>=1.0.dev0", [wheel("1.1rc1"), wheel("1.0", python=NEXT)], True),
    "pre-is-not-its-final": ("foo==1.0", [wheel("1.0rc1")], False),
    "local": ("foo==1.0", [wheel("1.0+cu128")], True),
    "other-local": ("foo==1.0+cpu", [wheel("1.0+cu128"), wheel("1.0")], False),
    "yanked": ("foo>=1", [wheel("1.0", yanked=True)], False),
    "yanked-pin": ("foo==1.0", [wheel("1.0", yanked=True)], True),
    "yanked-exactly": ("foo===1.0", [wheel("1.0", yanked=True)], True),
    "yanked-wildcard": ("foo==1.*", [wheel("1.0", yanked=True)], False),
    "yanked-pin-beside-another": (
        "foo==1.0",
        [wheel("1.0", yanked=True), wheel("1.0+a", python=NEXT)],
        False,
    ),
    "renamed": ("foo", [wheel("1.0+a", content=wheel("1.0")[1])], False),
    "renamed-and-older": ("foo", [wheel("2.0", content=wheel("1.5")[1]), wheel("1.0")], True),
    "no-zip": ("foo", [wheel("2.0", content=b"version https://git-lfs"), wheel("1.0")], False),
}
FORMS = ["folder", "html", "json", "html-658", "json-658", "ranges"]


def publish(folder, serve, form, wheels, sent=None):
    """Returns the index's URL. `sent` gets the size of each answer from a wheel."""
    links, entries = "<!DOCTYPE html>", []
    files = {f"files/{name}": content for name, content, *_ in wheels}
    for name, content, listed, yanked in wheels:
        url, is_apart = f"../files/{name.replace('+', '%2B')}", "658" in form and b"PK" in content
        if is_apart:
            files[f"files/{name}.metadata"] = re.search(b"(?s)Metadata-V.*?\n\n", content)[0]
        links += f'<a href="{url}" data-requires-python="{html.escape(listed)}"'
        links += ' data-yanked=""' * yanked + ' data-core-metadata="true"' * is_apart + ">x</a>"
        entries.append({"filename": name, "url": url, "hashes": {}, "yanked": yanked})
        entries[-1] |= {"requires-python": listed, "core-metadata": is_apart}
    page = json.dumps({"meta": {"api-version": "1.0"}, "name": "foo", "files": entries})
    files["foo/index.html"] = (page if "json" in form else links).encode()
    if form == "folder":
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        return folder.as_uri()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path[1:].replace("%2B", "+")
            whole = body = files[path + "index.html" * path.endswith("/")]
            span = form == "ranges" and re.findall(r"\d+", self.headers["Range"] or "")
            self.send_response(206 if span else 200)
            if span:
                body = whole[int(span[0]) : int(span[1]) + 1]
                self.send_header("Content-Range", f"bytes {span[0]}-{span[1]}/{len(whole)}")
            kind = "application/vnd.pypi.simple.v1+json" if "json" in form else "text/html"
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            if sent is not None and path.endswith(".whl"):
                sent.append(len(body))
            self.wfile.write(body)

    return f"http://{serve(Handler)}"


def preflight(world, requirement, url, python=f"{MINOR}.{PATCH}"):
    world.release({"x": "x"})
    config = f'targets: {{t: {{python: "{python}", arch: x86_64, glibc: "2.35"}}}}\n'
    config += f'wheels: [{{requirement: "{requirement}", index: "{url}"}}]\n'
    return world.fork(config=config).ask("preflight", "v2.0.0", code=None)


# Most of a run of pip is its imports, so each case gets a fork of one process that has them.
PIP = """
import json, os, sys
import pip._internal.commands.install
from pip._internal.cli.main import main
for line in sys.stdin:
    if not os.fork():
        os.dup2(2, 1)
        os._exit(main(json.loads(line)))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture(scope="module")
def pip(tmp_path_factory):
    """Runs pip, and returns its exit code."""
    home = str(tmp_path_factory.mktemp("pip"))
    env = {"HOME": home, "TMPDIR": home, "PIP_CONFIG_FILE": os.devnull, "no_proxy": "*"}
    env |= {name: value for name, value in os.environ.items() if name.startswith(KEPT)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uc", PIP], cwd=home, env=env, **pipes) as process:

        def run(*args):
            print(json.dumps(args), file=process.stdin, flush=True)
            return int(process.stdout.readline())

        yield run


@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)))
def test_as_pip(world, serve, pip, number, case):
    requirement, wheels, installs = CASES[case]
    url = publish(world.folder / "index", serve, FORMS[number % len(FORMS)], wheels)
    flags = ["--dry-run", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
    assert (pip("--isolated", "install", *flags, "-i", url, requirement) == 0) == installs
    result = preflight(world, requirement, url)
    assert (result.code, result.rules()) == ((0, []) if installs else (1, ["wheel-unfit"]))


@pytest.mark.parametrize(
    ("target", "requirement", "python", "code"),
    [
        ("3.11", "foo", ">=3.11.4", 0),
        ("3.11.2", "foo", ">=3.11.4", 1),
        ("3.11", "foo", "<3.11.4", 1),
        ("3.11", "foo; python_full_version>='3.11.4'", ">=3.12", 1),
        ("3.11.2", "foo; python_full_version>='3.11.4'", ">=3.12", 0),
        ("3.11", "foo; python_full_version<'3.11.4'", ">=3.12", 0),
    ],
)
def test_a_target_without_a_patch_release_has_the_latest(world, target, requirement, python, code):
    url = publish(world.folder / "index", None, "folder", [wheel("1.0", python=python)])
    assert preflight(world, requirement, url, target).code == code


def test_a_range_takes_no_pre_release_that_it_does_not_name(world):
    url = publish(world.folder / "index", None, "folder", [wheel("1.1rc1")])
    [finding] = preflight(world, "foo>=1.0", url).json["findings"]
    assert "is a pre-release" in finding["message"]


@pytest.mark.parametrize("form", ["ranges", "html-658", "json-658"])
def test_a_large_wheel_is_not_downloaded(world, serve, form):
    name, sent = "foo-2.0-py3-none-any.whl", []
    large = wheel("2.0", content=wheel_bytes(name, NEXT, random.Random(0).randbytes(4 << 20)))
    url = publish(None, serve, form, [large, wheel("1.5", python=NEXT), wheel("1.0")], sent)
    [finding] = preflight(world, "foo==2.0", url).json["findings"]
    assert f"needs Python {NEXT}" in finding["message"]
    assert "The newest release that fits is 1.0." in finding["hint"]
    assert sum(sent) < (200_000 if form == "ranges" else 1)
