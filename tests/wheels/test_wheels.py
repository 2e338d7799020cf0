import base64
import gzip
import json
import os
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote

import pytest
from harness import CONFIG, wheel_bytes

GOOD = "my_lib-2.0.0-cp312-cp312-manylinux_2_28_x86_64.whl"
OLD = "my_lib-1.0.0-py3-none-any.whl"


def promising(world, index, libc='glibc: "2.35"'):
    world.release({"x": "x"})
    return world.fork(
        config=f"targets: {{ubuntu: {{python: 3.12, arch: x86_64, {libc}}}}}\nwheels: "
        f'[{{requirement: "My.Lib=={{version}}", index: "{index}"}}]\n'
    )


def wheel_at(request):
    name = unquote(request.path.rpartition("/")[2])
    return wheel_bytes(name) if name.endswith(".whl") else b""


def on_disk(folder, *names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).write_bytes(wheel_bytes(name))
    return folder.as_uri()


@pytest.mark.parametrize(
    ("tag", "complaint"),
    [
        ("cp312-cp312-manylinux_2_35_x86_64", ""),
        ("cp312-cp312-manylinux2014_x86_64", ""),
        ("cp38-abi3-manylinux1_x86_64.manylinux_2_39_x86_64", ""),
        ("py3-none-any", ""),
        ("cp312-cp312-manylinux_2_39_x86_64", "needs glibc 2.39, and the target has glibc 2.35"),
        ("cp314-cp314-manylinux_2_28_x86_64", "needs cp314, and the target has cp312"),
        ("cp313-abi3-manylinux_2_28_x86_64", "needs cp313 (abi3)"),
        ("cp312-cp312-musllinux_1_2_x86_64", "needs musl 1.2"),
        ("cp312-cp312-manylinux_2_28_aarch64", "the target is Linux on x86_64"),
    ],
)
def test_which_wheels_install(world, tag, complaint):
    repo = promising(
        world,
        on_disk(world.folder / "index", f"my_lib-2.0.0-{tag}.whl", OLD, "my_lib-2.0.0.tar.gz"),
    )
    said = repo.fork("preflight", "v2.0.0", code=int(bool(complaint))).out
    assert complaint in said
    assert ("The newest release that fits is 1.0.0." in said) == bool(complaint)


def test_a_musl_target(world):
    promising(
        world,
        on_disk(world.folder / "index", GOOD.replace("manylinux_2_28", "musllinux_1_1")),
        "musl: 1.2",
    ).fork("preflight", "v2.0.0")


def test_an_index_for_each_release_and_a_waiver(world):
    on_disk(world.folder / "1.0.0/my-lib", OLD)
    on_disk(world.folder / "2.0.0/my-lib", GOOD.replace("2_28", "2_39"))
    repo = promising(world, world.folder.as_uri() + "/{version}/")
    for flags in (["--dry-run"], []):
        assert "fits is 1.0.0" in repo.refuses("sync", "v2.0.0", *flags).text
    refused = repo.refuses("sync", "v2.0.0", "--waive", "add-shadows-upstream", code=2)
    assert "cannot be waived" in refused.err
    repo.fork("sync", "v2.0.0", "--waive", "wheel-unfit")
    assert "Waived: wheel-unfit" in repo.git("log", "-1")
    assert "wheel-unfit" in repo.ask("review", "HEAD^").rules("warning")


def test_this_host(world):
    wheel = f"my_lib-2.0.0-cp3{sys.version_info.minor}-abi3-manylinux_2_99_x86_64.whl"
    repo = promising(world, on_disk(world.folder / "index", wheel))
    assert "installs on this machine" in repo.fork("preflight", "v2.0.0", "--host", code=1).out


@pytest.mark.parametrize(
    ("status", "page", "code", "words"),
    [
        (
            200,
            f'<a href="../f/{GOOD.replace("2.0.0", "2.0.0%2Bcu128")}#sha256=0">x</a>',
            0,
            "passed",
        ),
        (200, f'<a href="{GOOD}" data-yanked>x</a>', 0, "is yanked"),
        (200, f'<a href="{GOOD}" data-requires-python="&gt;=3.13">x</a>', 1, "needs Python >=3.13"),
        (200, json.dumps({"files": [{"filename": GOOD, "yanked": False}]}), 0, "passed"),
        (200, json.dumps({"files": [{"filename": GOOD, "yanked": "broken"}]}), 0, "is yanked"),
        (200, "{broken", 3, "cannot read"),
        (404, "", 1, "lists none"),
        (503, "", 3, "HTTP 503"),
    ],
)
def test_an_index_on_loopback(world, serve, status, page, code, words):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302 if self.path == "/simple/my-lib/" else status)
            self.send_header("Location", "/moved/")
            self.end_headers()
            self.wfile.write(page.encode() if self.path == "/moved/" else wheel_at(self))

    repo = promising(world, f"http://user:secret@{serve(Handler)}/simple")
    planned = words if code else "would succeed"
    for command, expected in ((["preflight"], words), (["sync", "--dry-run"], planned)):
        said = repo.fork(*command, "v2.0.0", code=code).text
        assert "secret" not in said
        assert expected in said
    repo.fork("sync", "v2.0.0", code=code)


def test_an_index_that_is_down_can_be_waived(world, serve):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

    repo = promising(world, f"http://{serve(Handler)}/simple")
    assert repo.refuses("sync", "v2.0.0", code=3).rules() == ["index-unreachable"]
    repo.fork("sync", "v2.0.0", "--waive", "index-unreachable")
    assert "Waived: index-unreachable" in repo.git("log", "-1")


LINK = f'<a href="{GOOD}">x</a>'.encode()
SECRET = "Basic " + base64.b64encode(b"user:secret").decode()


def index(serve, answer):
    """`answer` gives a request's status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = (200, {}, wheel_at(self)) if wheel_at(self) else answer(self)
            self.send_response(status)
            for header in {"Content-Length": len(body), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    return serve(Handler)


@pytest.mark.parametrize("user", ["user:secret@", ""])
def test_credentials_follow_a_redirect_on_their_host_only(world, serve, user):
    seen = []
    other = index(serve, lambda r: seen.append(r.headers["Authorization"]) or (200, {}, LINK))

    def answer(request):
        if request.headers["Authorization"] != SECRET:
            return 401, {}, b""
        elsewhere = f"http://{other.replace('127.0.0.1', 'localhost')}/"
        return 302, {"Location": elsewhere if request.path == "/moved/" else "/moved/"}, b""

    password = "outranked" if user else "secret"
    Path(os.environ["HOME"], ".netrc").write_text(
        f"machine 127.0.0.1 login user password {password}"
    )
    promising(world, f"http://{user}{index(serve, answer)}/simple").fork("preflight", "v2.0.0")
    assert seen == [None]


@pytest.mark.parametrize(("status", "code"), [(200, 0), (404, 1), (403, 3)])
def test_a_wheel_gets_the_credentials_of_its_index_on_that_host_only(world, serve, status, code):
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            is_home = self.headers["Host"] == home
            self.send_response(200 if is_home else status)
            self.end_headers()
            page = f'<a href="/{new}">x</a><a href="http://{other}/{GOOD}">x</a>'.encode()
            self.wfile.write(
                wheel_bytes(new, ">=4") if new in self.path else wheel_at(self) or page
            )

    home, other, new = serve(Handler), serve(Handler), GOOD.replace("2.0.0", "2.0.0+a")
    repo = promising(world, f"http://user:secret@{home}/simple")
    assert "secret" not in repo.fork("preflight", "v2.0.0", code=code).text
    assert (seen[:2], set(seen[2:])) == ([SECRET, SECRET], {None})


def test_a_compressed_page_after_a_503(world, serve):
    answers = iter([(503, {}, b""), (200, {"Content-Encoding": "gzip"}, gzip.compress(LINK))])
    promising(world, f"http://{index(serve, lambda _: next(answers))}").fork("preflight", "v2.0.0")


@pytest.mark.parametrize(
    ("flat", "code"),
    [
        ((200, {}, LINK), 0),
        ((200, {}, b'<a href="my-lib/">x</a>'), 3),
        ((404, {}, b""), 3),
        ((200, {"Content-Length": 999}, LINK), 3),
    ],
)
def test_a_flat_page_whose_host_forbids_the_projects_path(world, serve, flat, code):
    host = index(serve, lambda request: flat if request.path == "/w.html" else (403, {}, b""))
    promising(world, f"http://{host}/w.html").fork("preflight", "v2.0.0", code=code)


def test_named_values_and_a_waiver_for_one_finding(world):
    on_disk(world.folder / "cu128", GOOD)
    repo = promising(world, world.folder.as_uri() + "/{cuda}")
    assert repo.refuses("preflight", "v2.0.0", code=2).rules() == ["bad-config"]
    config = repo.read(CONFIG).replace("{version}", "{lib}")
    config = config.replace("{ubuntu:", "{a: &a {python: 3.9, arch: x, musl: 1.2}, b: *a, ubuntu:")
    repo.commit({CONFIG: config + "versions: {cuda: {value: cu128}, lib: {value: 2.0.0}}\n"})
    [left] = repo.refuses("sync", "v2.0.0", "--waive", "wheel-unfit:a").found()
    assert left == ("wheel-unfit", CONFIG)
    assert "--waive wheel-unfit:my-lib@b" in repo.fork("preflight", "v2.0.0", code=1).out
    assert repo.ask("sync", "v2.0.0", "--waive", "wheel-unfit:My_Lib").json["waived"] == [
        "wheel-unfit"
    ]
    assert "Waived: wheel-unfit:My_Lib\n" in repo.git("log", "-1")
