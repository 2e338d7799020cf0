"""A hash that is bound to a version must not stay while the version moves."""

import re

import pytest
from harness import CONFIG

from fork.versions.stale import Hashes

OURS, OTHER, NEW = "a1" * 32, "b2" * 32, "c3" * 32
STALE = "version-hash-stale"
# <H> belongs to 1.0.0, and <X> does not.
TEXTS = [
    "FROM app:v1.0.0@sha256:<H>\nFROM base@sha256:<X>",
    "FROM app:v1.0.0-cuda12.1@sha256:<H> AS build",
    "FROM base:3.2@sha256:<X>\nFROM app:v1.0.0\nCOPY --from=uv@sha256:<X> /uv /",
    "FROM base:3.2@sha256:<X>  # for app v1.0.0",
    "FROM base@sha256:<X>\nARG VERSION=v1.0.0",
    "# app:v1.0.0\nFROM app@sha256:<H>",
    "# We build app v1.0.0 on this\nFROM base@sha256:<X>",
    "images: [app:v1.0.0, db:3@sha256:<X>, cache@sha256:<X>]",
    "ARG TAG=v1.0.0\n\nFROM go:1.2@sha256:<X>\nFROM app:${TAG}@sha256:<H>",
    "ARG PIN=sha256:<H>\nFROM go:1.2\nFROM app:v1.0.0@${PIN}",
    "a==2 --hash=sha256:<X>\nlib==1.0.0 --hash=sha256:<H>\nz==3.1 --hash=sha256:<X>",
    "a==2 \\\n  --hash=sha256:<X>\nlib==1.0.0\nz==3.1 \\\n  --hash=sha256:<X>",
    'lib==1.0.0 ; python_version >= "3.8" \\\n  --hash=sha256:<H> \\\n  --hash=sha256:<H>',
    "pip install a==2.1 --hash=sha256:<X> lib==1.0.0 z==3 --hash=sha256:<X>",
    "lib @ https://x.org/lib-1.0.0.whl#sha256=<H>\nz @ https://x.org/z.whl#sha256=<X>",
    "https://x.org/<H>/lib-1.0.0.whl",
    "- uses: a/b@<H> # v1.0.0\n- uses: c/d@<X> # v4",
    "- uses: c/d@<X> # v4\n  with:\n    version: v1.0.0",
    "- uses: c/d@<X>\n  name: v1.0.0",
    "- repo: https://x.org/a\n  rev: <H>  # frozen: v1.0.0\n- repo: b\n  rev: <X>",
    "ADD --checksum=sha256:<H> \\\n  https://x.org/v1.0.0/a.tgz /\n"
    "ADD --checksum=sha256:<X> https://y /",
    'RUN curl -O https://x/v1.0.0/a \\\n && echo "<H>  a" | sha256sum -c \\\n'
    ' && curl -O https://y/b \\\n && echo "<X>  b" | sha256sum -c',
    'RUN pip install lib==1.0.0 && echo "<X>  model.bin" | sha256sum -c',
    'V=1.0.0\nURL="https://x/$V/a"\n\nwget "$URL"\necho "<H>  a" | shasum -c',
    "git clone -b v1.0.0 https://x/a\ngit -C a checkout <H>",
    "<X>  z-3.1.tgz\n<H>  app-1.0.0.tgz\n<X>  model.bin",
    "x.org/a v1.0.0 h1:<H>=\nx.org/b v2.1.0 h1:<X>=",
    "VERSION=1.0.0\nSHA256=<H>",
    "SHA256=<H>\nVERSION=1.0.0\nTOKEN=<X>",
    "VERSION=1.0.0\nAPP_SHA256=<H>\nGO_VERSION=1.22\nGO_SHA256=<X>",
    'TAG=1.0.0\nGO_SUM=<X>\ncurl https://y/go\necho "$GO_SUM go" | sha256sum -c',
    "ARG BASE=v1.0.0\nARG TINI_SHA256=<X>",
    "APP_VERSION=1.0.0\nGO_VERSION=1.22\n\nGO_SHA256=<X>\nAPP_SHA256_ARM64=<H>",
    "APP_VERSION=1.0.0\nAPP_CLI_VERSION=3.1\nAPP_CLI_SHA256=<X>",
    "GO_VERSION=1.22\nSHA256=<X>\nAPP_VERSION=1.0.0",
    "ENV APP_VERSION=1.0.0 \\\n    APP_SHA256=<H> \\\n    GO_VERSION=1.22 \\\n    GO_SHA256=<X>",
    "ENV APP_VERSION 1.0.0\nENV APP_SHA256 <H>\nENV GPG_KEY <X>",
    "PKG_VERSION:=1.0.0\nPKG_RELEASE:=1\n\nPKG_HASH:=<H>",
    "pkgver=1.0.0\narch=(any)\nsha256sums=('<H>')",
    "app:\n  digest: sha256:<H>\n  tag: v1.0.0\ndb:\n  digest: sha256:<X>",
    "app:\n  image: app:v1.0.0\n  password_hash: <X>\n  sidecar:\n    digest: sha256:<X>",
    "- name: a\n  sha256: <X>\n- name: app\n  version: 1.0.0\n- name: z\n  sha256: <X>",
    "- sha256: <H>\n  url: https://x/app-1.0.0.tgz\n- sha256: <X>\n  url: https://x/z.tgz",
    "images:\n- name: app\n  newTag: v1.0.0\n  digest: sha256:<H>",
    "version: 1.0.0\nurl: https://x/a.tgz\nchecksums:\n  linux-amd64: <H>\n  darwin-arm64: <H>",
    "version: 1.0.0\nimage:\n  digest: sha256:<X>\n  tag: 7.2",
    "version: 1.0.0\npython_version: 3.12\nsha256: <H>",
    'version = "1.0.0"\nsdist = { hash = "sha256:<H>", upload-time = "2024-07-26T18:15:03.762Z" }',
    "a: {tag: v1.0.0}\nb: {digest: 'sha256:<X>'}",
    '[{"tag":"3.1","sha256":"<X>"},{"tag":"v1.0.0","sha256":"<H>"},{"sha256":"<X>"}]',
    '{\n "a": {\n  "version": "1.0.0",\n  "resolved": "https://x/a-1.0.0.tgz",\n'
    '  "integrity": "sha512-<H>=="\n },\n "b": {\n  "integrity": "sha512-<X>=="\n }\n}',
    "a@1.0.0:\n  resolution: {integrity: sha512-<H>==}\nb@2.1.0:\n  integrity: sha512-<X>==",
    '[[package]]\nversion = "1.0.0"\nchecksum = "<H>"\n\n[[package]]\nchecksum = "<X>"',
    'http_archive(\n    sha256 = "<H>",\n    urls = [\n        "https://x/v1.0.0.zip",\n    ],\n)\n'
    'http_archive(\n    sha256 = "<X>",\n)',
    'class A\n  url "https://x/v1.0.0.tgz"\n  sha256 "<H>"\n\n  resource "z" do\n'
    '    url "https://x/z-3.1.tgz"\n    sha256 "<X>"\n  end\nend',
    "FetchContent_Declare(a\n  URL https://x/v1.0.0.zip\n  URL_HASH SHA256=<H>\n)",
    "FetchContent_Declare(a\n  GIT_TAG <H> # v1.0.0\n)",
    '{\n  version = "1.0.0";\n  src = fetchFromGitHub {\n    rev = "v${version}";\n'
    '    hash = "sha256-<H>=";\n  };\n}',
    '{% set version = "1.0.0" %}\n\nsource:\n  url: https://x/a-{{ version }}.tgz\n  sha256: <H>',
    '<script src="https://x/a@1.0.0/a.js"\n        integrity="sha384-<H>"></script>\n'
    '<script src="https://x/z.js"\n        integrity="sha384-<X>"></script>',
    "Install v1.0.0 first.\n\ncommit: <X>",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", TEXTS)
def test_which_hashes_are_bound(text, newline):
    text = text.replace("<H>", OURS).replace("<X>", OTHER).replace("\n", newline)
    hashes = Hashes(text, ["1.0.0"])
    found = hashes.bound_to(*re.search(r"1\.0\.0", text).span())
    assert {each.written_at for each in found} == {x.start() for x in re.finditer(OURS, text)}


def image(tag, digest=OURS):
    return f"FROM app:{tag}@sha256:{digest}\n"


def with_site(world, files, file="fork/Dockerfile", more="", match="app:{tag}"):
    site = f'{{file: "{file}", match: "{match}"}}'
    repo = world.fork(files, config=f"versions: {{release: {{sites: [{site}]}}}}\n{more}")
    world.release({"x": "x"})
    return repo


def test_a_sync_stops_until_it_is_waived_and_a_review_sees_the_hash_renewed(world):
    repo = with_site(world, {"fork/Dockerfile": image("v1.0.0")})
    start, waiver = repo.head, f"{STALE}:fork/Dockerfile"
    assert repo.refuses("sync", "v2.0.0").found() == [(STALE, "fork/Dockerfile")]
    assert f"--waive {waiver}" in repo.fork("preflight", "v2.0.0", code=1).text
    refused = repo.refuses("sync", "v2.0.0", "--waive", waiver.lower())
    assert refused.rules() == ["version-hash-stale"]
    repo.fork("sync", "v2.0.0", "--waive", waiver)
    assert repo.read("fork/Dockerfile") == image("v2.0.0")
    assert STALE in repo.ask("review", start).rules("warning")
    repo.commit({"fork/Dockerfile": image("v2.0.0", NEW)})
    assert STALE not in repo.ask("review", start).rules("warning")
    repo.fork("check", "--strict")


def test_a_command_may_renew_the_hash(world):
    rule = "regenerate: [{paths: [fork/Dockerfile], run: 'true'}]\n"
    repo = with_site(world, {"fork/Dockerfile": image("v1.0.0")}, more=rule)
    assert repo.refuses("sync", "v2.0.0").rules() == [STALE]
    renewing = f"sed -i s/{OURS}/{NEW}/ fork/Dockerfile"
    repo.commit({CONFIG: repo.read(CONFIG).replace("'true'", renewing)})
    repo.fork("sync", "v2.0.0")
    assert repo.read("fork/Dockerfile") == image("v2.0.0", NEW)


def test_a_carried_folder_can_be_made_ahead(world):
    old, new = "fork/v1.0.0/Dockerfile", "fork/v2.0.0/Dockerfile"
    carry = 'carry: [{path: "fork/{tag}"}]\n'
    repo = with_site(world, {old: image("v1.0.0")}, "fork/*/Dockerfile", carry)
    assert repo.refuses("sync", "v2.0.0").found() == [(STALE, old)]
    for copied in (image("v1.0.0"), image("v2.0.0")):
        repo.commit({new: copied})
        assert repo.refuses("sync", "v2.0.0").found() == [(STALE, new)]
    repo.commit({new: image("v2.0.0", NEW)})
    repo.fork("sync", "v2.0.0")
    assert (repo.read(old), repo.read(new)) == (image("v1.0.0"), image("v2.0.0", NEW))


def test_a_commit_that_both_tags_name_is_right(world):
    world.upstream.git("tag", "v1.0.1")
    repo = with_site(
        world, {"fork/a": f"a/b@{world.upstream.head} # v1.0.0"}, "fork/a", "", "{tag}"
    )
    assert world.upstream.head in repo.fork("sync", "v2.0.0", code=1).text
    repo.fork("sync", "v1.0.1")


def test_set_stops_too(world):
    config = "versions: {app: {value: '3.1', sites: [{file: fork/*.txt, match: 'app:{value}'}]}}"
    repo = world.fork({"fork/a.txt": image("3.1"), "fork/b.txt": "app:3.1"}, config=config)
    assert repo.refuses("versions", "set", "app", "3.2").found() == [(STALE, "fork/a.txt")]
    repo.write({"fork/a.txt": image("3.2", NEW)})
    repo.fork("versions", "set", "app", "3.2")
    assert (repo.read("fork/a.txt"), repo.read("fork/b.txt")) == (image("3.2", NEW), "app:3.2")
    assert repo.ask("versions", "set", "app", "3.3", "--waive", STALE).rules("warning") == [STALE]
    assert repo.read("fork/a.txt") == image("3.3", NEW)


def test_a_value_that_is_a_hash_can_be_set(world):
    config = f"versions: {{d: {{value: {OURS}, sites: [{{file: fork/a, match: ':{{value}}'}}]}}}}"
    repo = world.fork({"fork/a": image("3.1")}, config=config)
    repo.fork("versions", "set", "d", NEW)
    assert repo.read("fork/a") == image("3.1", NEW)
