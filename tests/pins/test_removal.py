import random
import re

import pytest

from fork.manifests.python import requirement_lines
from fork.pins.files.editing import Facts, without_pins
from fork.pins.files.plain import UnsafeEdit
from fork.pins.format import Pin
from fork.pins.mentions import package_of

SPEC = "my-lib==1.4.0"
BEGIN, END = "# fork-pin: my_lib begin\n", "# fork-pin: my_lib end\n"
STEP = "steps:\n  - name: x\n    run: "
PROJECT = "[project]\ndependencies = "
BROUGHT = Facts(brought_by=lambda _: "requirements.txt")


def filled(text, spec=SPEC):
    """In the text, PIN stands for the spec, and «» for a block's marker lines."""
    return text.replace("PIN", spec).replace("«", BEGIN).replace("»", END)


def edit(path, text, spec=SPEC, then="", facts=BROUGHT):
    pin = Pin("my-lib", spec, "why", (), (), then=then)
    return without_pins(filled(text, spec).encode(), path, [pin], facts)[0].decode()


def cases(table):
    return [(path, *(x if isinstance(x, tuple) else [x])) for path in table for x in table[path]]


# Where upstream's requirements bring the package along.
REMOVED = {
    "c.txt": [
        ("a==1\r\nMy_Lib[x] == 1.4  # why\r\nmy-lib-extra==1.4.0", "a==1\r\nmy-lib-extra==1.4.0"),
        ("my-lib==1.4.0+rocm\nPIN; os_name=='nt'\n", "my-lib==1.4.0+rocm\n"),
        ("PIN \\\n ; os_name=='nt' \\\n# of b\nb==1\n", "# of b\nb==1\n"),
        ("a==1\n# 1.5 of\n# My_Lib is broken\nPIN\nb==1\n", "a==1\nb==1\n"),
        ("a==1\n\n# 1.5 cannot boot\nPIN\n\nb==1\n", "a==1\n\n\nb==1\n"),
        ("# The runtime\nPIN\nb==1\n", "# The runtime\nb==1\n"),
        ("# my-lib and torch\nPIN\ntorch==1\n", "# my-lib and torch\ntorch==1\n"),
        ("# my-lib and baz\nPIN\nbaz\n", "# my-lib and baz\nbaz\n"),
        ("a<2\n\n# a is held at 1.9\nPIN\n", "a<2\n\n# a is held at 1.9\n"),
        ("# Copyright us\n# my-lib is broken\nPIN\n", "# Copyright us\n"),
    ],
    "pyproject.toml": [
        (PROJECT + '[\n  "a",\n  # my-lib 1.5\n  "PIN",  # why\n]\n', PROJECT + '[\n  "a",\n]\n'),
        (PROJECT + "['PIN', 'a', 'PIN']\n", PROJECT + "['a']\n"),
        (PROJECT + "[\n  \"PIN; os_name=='nt'\"  # why\n]\n", PROJECT + "[\n]\n"),
    ],
    "Dockerfile": [
        ("FROM x\n# my-lib 1.5 is broken\nRUN pip install -U PIN\nCMD y\n", "FROM x\nCMD y\n"),
        ("RUN --mount=type=cache uv pip install \\\n  --system 'PIN'\nCMD y\n", "CMD y\n"),
        ('RUN pip install a "PIN" && b\n', "RUN pip install a && b\n"),
        ("RUN pip install \\\n  PIN \\\n  a\n", "RUN pip install \\\n  a\n"),
        ("RUN pip install \\\r\n  a \\\r\n  PIN\r\nCMD y", "RUN pip install \\\r\n  a\r\nCMD y"),
        ("RUN pip install \\\n# of all\n  PIN \\\n  a\n", "RUN pip install \\\n# of all\n  a\n"),
        ("RUN pip install a \\\n# my-lib is broken\n  PIN\nCMD y\n", "RUN pip install a\nCMD y\n"),
        ("RUN pip install PIN \\\n\n  a\n", "RUN pip install \\\n\n  a\n"),
        ("RUN <<EOF\npip install a PIN\nEOF\n", "RUN <<EOF\npip install a\nEOF\n"),
    ],
    "x.sh": [
        ("python3 -m pip install PIN -r r.txt\n", "python3 -m pip install -r r.txt\n"),
        ("grep -q 'x #gpu' f && pip install a PIN\n", "grep -q 'x #gpu' f && pip install a\n"),
        ("if x; then pip install PIN .; fi\n", "if x; then pip install .; fi\n"),
    ],
    "ci.yml": [
        (STEP + "pip install a PIN\n", STEP + "pip install a\n"),
        (
            STEP + "|\n      pip install PIN \\\n       a\n",
            STEP + "|\n      pip install \\\n       a\n",
        ),
        ("dependencies:\n- pip:\n  - a\n  - PIN  # why\n", "dependencies:\n- pip:\n  - a\n"),
    ],
    "Makefile": [("a:\n\t@pip install PIN b\n", "a:\n\t@pip install b\n")],
}

# Even where upstream's requirements name it.
LOOSENED = {
    "c.txt": ["--extra-index-url URL\nPIN", "PIN --config-settings a=b"],
    "requirements-docs.txt": ["PIN"],
    "pyproject.toml": [
        '[build-system]\nrequires = ["PIN"]',
        '[project.optional-dependencies]\ngpu = ["PIN"]',
        '[dependency-groups]\nlint = ["PIN"]',
        'pin = "PIN"',
        'cmd = ["uv", "run", "--with", "PIN", "pytest"]',
    ],
    "Dockerfile": [
        "ARG LIB=PIN",
        "RUN pip install PIN\nRUN my-lib build",
        "RUN pip install a PIN\nRUN python -c 'import my_lib'",
        "RUN pip install PIN\nRUN pip install --no-build-isolation .",
        "FROM a\nRUN pip install PIN\nFROM b",
        "ENV PIP_TARGET=/tools\nRUN pip install a PIN",
        "RUN pip install --target /tools a PIN",
        "RUN pip install a PIN \\\n# where\n  --prefix /tools",
        "RUN pip install --index-url URL PIN",
        "RUN /tools/bin/pip install a PIN",
        "RUN uv pip install --python /tools a PIN",
        "RUN pip install -c c.txt PIN && b",
        "RUN pip install a $FLAGS PIN",
        "RUN pip install PIN 2>&1",
        "RUN pip install a PIN >log --user",
        "RUN pip install a \\\n# of b\n  PIN",
        'RUN ["pip", "install", "a", "PIN"]',
        "RUN echo PIN > constraints.txt",
        "RUN pip install a --no-binary PIN",
        "RUN a || pip install PIN",
        "RUN pip install PIN | tee log",
        "RUN conda install -y a forge::PIN",
        "RUN <<EOF\npip install PIN\nEOF",
        "# escape=`\nRUN pip install PIN `\n  --target x",
    ],
    "x.sh": [
        "pip install PIN",
        "if pip install PIN; then a; fi",
        'ssh host "\npip install a PIN\n"',
        ". /tools/bin/activate\npip install a PIN",
        "P=(\n PIN\n)",
    ],
    "ci.yml": [
        STEP + "pip install PIN",
        STEP + ">\n      pip install a PIN\n      --target x",
        STEP + "pip install ${{ a }} b PIN",
        "dependencies:\n- a\n- PIN",
        "dependencies:\n- pip:\n  - PIN",
    ],
    "Makefile": ["a:\n\tpip install PIN\nb:\n\tc"],
    "setup.py": ["r = ['a', 'PIN']"],
    "tox.ini": ["[a]\ndeps =\n  PIN"],
}

BLOCKS = {
    "c.txt": [
        ("a\n«PIN\nb\n»c\n", "a\nc\n"),
        ("# fork-pin: other (for my_lib) begin\n", "# fork-pin: other (for my_lib) begin\n"),
    ],
    "pyproject.toml": [
        ('d = [\n "a",\n« "PIN",\n» "b",\n]\n', 'd = [\n "a",\n "b",\n]\n'),
        ('a = 1\n«[tool.uv]\noverride = ["PIN"]\n»[b]\n', "a = 1\n[b]\n"),
    ],
    "Dockerfile": [
        ("RUN a && \\\n«  b PIN && \\\n»  c\n", "RUN a && \\\n  c\n"),
        ("RUN a \\\n«  && b PIN \\\n»  && c\n", "RUN a \\\n  && c\n"),
        ("RUN a && \\\n«  b PIN \\\n»  && c\n", "RUN a \\\n  && c\n"),
        ("RUN a \\\n«  && b PIN\n»COPY a b\n", "RUN a\nCOPY a b\n"),
        ("RUN a && \\\n«  b PIN\n»COPY a b\n", "RUN a\nCOPY a b\n"),
        ("RUN apt-get install -y \\\n«  PIN \\\n»  a\n", "RUN apt-get install -y \\\n  a\n"),
        ("FROM x\n«ENV A=PIN\nRUN b\n»CMD y\n", "FROM x\nCMD y\n"),
        ("COPY <<EOF /r.txt\na\n«PIN\n»EOF\n", "COPY <<EOF /r.txt\na\nEOF\n"),
        ("RUN << EOF\na\n«b PIN\n»EOF\n", "RUN << EOF\na\nEOF\n"),
        ("RUN <<-'E'\r\na\r\n«b PIN\r\n»\tE\r\n", "RUN <<-'E'\r\na\r\n\tE\r\n"),
    ],
    "x.sh": [
        ("P=(\n a\n« PIN\n»)\n", "P=(\n a\n)\n"),
        ("«if x; then\n  b PIN\nfi\n»c\n", "c\n"),
        ("if x; then\r\n  a\r\n«  b PIN\r\n»fi\r\n", "if x; then\r\n  a\r\nfi\r\n"),
    ],
    "ci.yml": [
        (STEP + "|\n      a\n      «      b PIN\n      »", STEP + "|\n      a\n"),
        (STEP + "a\n«  - run: b PIN\n»", STEP + "a\n"),
    ],
    "Makefile": [("a:\n\tb\n«\tc PIN\n»", "a:\n\tb\n")],
    "setup.py": [("r = [\n 'a',\n« 'PIN',\n»]\n", "r = [\n 'a',\n]\n")],
}

STAYS = {
    "c.txt": ["# fork-pin: my-lib begin"],
    "pyproject.toml": [
        'x = [\n "uv", "--with",\n« "PIN",\n» "pytest"]',
        'd = [\n "a",\n« "PIN"]\n»',
        'a = 1\n«[tool]\nb = "PIN"\n»c = 2',
        'a = """\n«PIN\n»"""',
        '[build-system]\nrequires = [\n«  "PIN",\n»]',
    ],
    "Dockerfile": [
        "RUN uv run --with \\\n«  PIN \\\n» pytest",
        "«FROM PIN\n»RUN a",
        "RUN if x; then \\\n«  b PIN; \\\n» fi",
        "RUN pip install \\\n«  PIN \\\n» -U",
        "RUN pip install a -i \\\n«  PIN \\\n» b",
        "RUN a && \\\n«  pip install PIN \\\n» b",
        "RUN a \\\n«  && pip install PIN \\\n» b",
        "RUN a || \\\n«  b PIN\n»CMD c",
        "RUN <<EOF\nif x; then\n«b PIN\n»fi\nEOF",
        "RUN << EOF\nif x; then\n«b PIN\n»fi\nEOF",
        "RUN python <<EOF\nif x:\n«  f('PIN')\n»EOF",
        "RUN cat <<EOF\na\n«PIN\nEOF\n»RUN b",
        "RUN pip install PIN${SUFFIX}",
        "RUN pip install PIN \\\n  --hash=sha256:00",
    ],
    "x.sh": [
        "if x; then\n«b PIN\n»fi",
        "if x; then\n«b PIN\nfi\n»",
        "x &&\n«b PIN\n»y",
        'ssh host "\n«pip install PIN\n»"',
    ],
    "ci.yml": [
        "- name: a\n«  run: b PIN\n»",
        "env:\n«  A: PIN\n»b: c",
        "- a: 1\n«- b: PIN\n»  c: 2",
        STEP + "|\n      «      b PIN\n      »",
        STEP + "|\n      if x; then\n      «      b PIN\n      »      fi",
    ],
    "setup.py": ["if x:\n«    f('PIN')\n»"],
}


@pytest.mark.parametrize(("path", "before", "after"), cases(REMOVED))
def test_a_pin_goes_only_if_upstream_brings_the_package(path, before, after):
    assert edit(path, before) == after
    assert edit(path, before, facts=Facts()) == filled(before, "my-lib").replace(" == 1.4", "")


@pytest.mark.parametrize(("path", "text"), cases(LOOSENED))
def test_a_pin_that_the_build_may_need_is_loosened(path, text):
    assert edit(path, text + "\n") == filled(text, "my-lib") + "\n"


@pytest.mark.parametrize(
    ("path", "spec", "text", "loose"),
    [
        ("x.sh", "a[b,c]>=1,<2; os_name=='nt'", 'pip install "PIN"', "a[b,c]; os_name=='nt'"),
        ("x.sh", "curl=7.88.1-10+deb12u5", "apt-get install -y PIN", "curl"),
        ("env.yml", "forge::numpy=1.26", "dependencies:\n  - PIN", "forge::numpy"),
        ("env.yml", "numpy==1.26=py312_0", "dependencies:\n  - PIN", "numpy"),
        ("Dockerfile", "@s/a@1.0.0", "RUN npm install -g PIN", "@s/a"),
        ("Makefile", "x.org/a/cmd@v1.2.0", "a:\n\tgo install PIN", "x.org/a/cmd@latest"),
        ("Dockerfile", "python:3.12@sha256:00", "FROM PIN", "python:3.12"),
        ("package.json", '"a": "1.0.0"', '{"dependencies": {PIN}}', '"a": "*"'),
        ("Cargo.toml", 'a = "=1.0.0"', "[dependencies]\nPIN", 'a = "1.0.0"'),
        ("go.mod", "x.org/a v1.2.0", "require PIN", "x.org/a v1.2.0"),
        ("Dockerfile", "curl=7.88", "RUN apt install \\\n  # held\n  PIN\n", "curl"),
        ("Dockerfile", "chef --version 0.1", "RUN cargo install PIN --locked", "chef"),
        ("Makefile", "x.org/cmd@v1.2.0", "a:\n\t$(GO) install PIN", "x.org/cmd@latest"),
        ("env.yml", "numpy=1.26", "dependencies: [a, PIN]", "numpy"),
        ("conda.txt", "numpy=1.26", "PIN\n", "numpy"),
        ("meta.yaml", "numpy ==1.26 py311_0", "run:\n  - PIN # why\n", "numpy"),
        ("pyproject.toml", "a (==1.0)", "[project]\ndependencies = ['PIN']", "a"),
        ("pyproject.toml", 'a = "1.0"', "[tool.poetry.dependencies]\nPIN", 'a = "*"'),
        ("pyproject.toml", 'a = "1.0"', "[tool.poetry]\ndependencies = { PIN }", 'a = "*"'),
        ("Pipfile", 'a = "==1.0"', "[packages]\nPIN", 'a = "*"'),
        ("Pipfile", "a = '==1.0'", '[scripts]\n  [ "packages" ]\n  PIN', "a = '*'"),
        ("pnpm-workspace.yaml", "a: 1.0.0", "catalog:\n  PIN\n", 'a: "*"'),
    ],
)
def test_what_is_left_of_a_spec(path, spec, text, loose):
    assert edit(path, text, spec, facts=Facts()) == filled(text, loose)


@pytest.mark.parametrize(
    ("path", "spec", "text"),
    [
        ("Dockerfile", "python:3.12.4", "FROM PIN"),
        ("ci.yml", "a/b@abc123", "- uses: PIN"),
        ("Dockerfile", "GO_VERSION=1.22.1", "ARG PIN"),
        ("c.txt", "a @ git+https://x/a@abc", "PIN"),
        ("Pipfile", 'python_version = "3.12"', "[packages]\n  [requires]\n  PIN"),
    ],
)
def test_a_spec_that_needs_its_version_asks_for_then(path, spec, text):
    with pytest.raises(UnsafeEdit) as caught:
        edit(path, text, spec, facts=Facts())
    assert "`then:`" in caught.value.advice


@pytest.mark.parametrize(("path", "before", "after"), cases(BLOCKS))
def test_a_block_goes(path, before, after):
    assert edit(path, before, facts=Facts()) == after


@pytest.mark.parametrize(("path", "text"), cases(STAYS))
def test_what_cannot_be_shown_sound_is_left(path, text):
    with pytest.raises(UnsafeEdit) as caught:
        edit(path, f"# first\n{text}\n")
    lines = f"# first\n{text}".replace("«", BEGIN).replace("»", END).split("\n")
    assert re.search("PIN|my.lib", lines[caught.value.line - 1])


def test_a_refusal_names_the_line_as_it_was_before_any_edit():
    with pytest.raises(UnsafeEdit) as caught:
        edit("Dockerfile", "«RUN a\n»RUN b\nARG A=PIN$B\n")
    assert caught.value.line == 5


PACKAGE = '{\n  "dependencies": {"a": "1.0"},\n  "overrides": {\n    %s\n  }\n}\n'
SAME = PACKAGE % '"a": "1.0"'  # npm wants the two alike
GO_MOD = "module m\n\nrequire x.org/a v1.2.0\n\n"
CARGO = '[dependencies]\na = "1"\n\n'
PATCH = 'a = { git = "https://x/a", rev = "abc" }'


@pytest.mark.parametrize(
    ("path", "spec", "before", "after"),
    [
        ("package.json", "a@1.0", PACKAGE % '"a":"1.0",\n    "b": "2"', PACKAGE % '"b": "2"'),
        ("package.json", '"a": "1.0"', PACKAGE % '"b": "2",\n    PIN', PACKAGE % '"b": "2"'),
        ("package.json", "a@1.0", '{"b": 1, "overrides": {"c": {"a": "1.0"}}}', '{"b": 1}'),
        ("package.json", "@s/a@1", '{"resolutions": {"@s/a": "1"}, "b": 1}', '{"b": 1}'),
        (
            "pnpm-workspace.yaml",
            "a@1.0",
            "overrides:\n  a: 1.0\n  b: '2'\n",
            "overrides:\n  b: '2'\n",
        ),
        ("pnpm-workspace.yaml", "@s/a@1", "overrides:\n  '@s/a': \"1\"\nb: c\n", "b: c\n"),
        (
            "pyproject.toml",
            SPEC,
            "[tool.uv]\noverride-dependencies = ['PIN']",
            "[tool.uv]\noverride-dependencies = []",
        ),
        (
            "uv.toml",
            SPEC,
            "constraint-dependencies = ['a', 'PIN']",
            "constraint-dependencies = ['a']",
        ),
        ("go.mod", "x.org/a => x.org/b v1.1.0", GO_MOD + "replace PIN\n", GO_MOD[:-1]),
        ("go.mod", "x.org/a@v1.2.0", GO_MOD + "replace x.org/a => x.org/a v1.2.0", GO_MOD[:-1]),
        (
            "go.mod",
            "replace x.org/a => ./a",
            GO_MOD + "replace (\n\tx.org/a => ./a\n)\n",
            GO_MOD[:-1],
        ),
        (
            "go.mod",
            "x.org/a => ./a",
            "replace (\n\t// a is broken\n\tPIN // why\n\tb => ./b\n)\n",
            "replace (\n\tb => ./b\n)\n",
        ),
        ("Cargo.toml", PATCH, CARGO + "[patch.crates-io]\nPIN\n", CARGO),
        ("Cargo.toml", PATCH, "[patch.x]\nPIN\nb.path = 'b'\n", "[patch.x]\nb.path = 'b'\n"),
        ("Cargo.toml", 'rev = "abc"', f"[patch.x.a]\ngit = 'a'\nPIN\n{CARGO}", CARGO),
    ],
)
def test_an_override_goes(path, spec, before, after):
    assert edit(path, before, spec, facts=Facts()) == after


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[\n  'a',\n\n  'PIN',\n  'b',\n]", "[\n  'a',\n\n  'b',\n]"),
        ("[\n  'a', 'PIN', # of both\n]", "[\n  'a', # of both\n]"),
        ("[ 'PIN', 'a' ]", "[ 'a' ]"),
        ("[ 'a', 'PIN' ]", "[ 'a' ]"),
        ("['a', '''PIN''']", "['a']"),
        ('[\n  """\nPIN""",\n  "a",\n]', '[\n  "a",\n]'),
        ('["PIN; os_name == \\"nt\\"", "a"]', '["a"]'),
    ],
)
def test_only_the_item_leaves_a_toml_file(before, after, newline):
    around = "override-dependencies = {}\n\n[[index]]\n[pip]\n\n[[index]] # b\n"
    before, after = (around.format(x).replace("\n", newline) for x in (before, after))
    assert edit("uv.toml", before, facts=Facts()) == after


def test_only_the_patch_leaves_a_cargo_file():
    around = "[[bin]]\nname = 'a'\n{}\n# The second\n[[bin]]\nname = 'b'\n"
    before = around.format("[patch.x.a]\ngit = 'a'\nPIN\n")
    assert edit("Cargo.toml", before, 'rev = "abc"') == around.format("")


@pytest.mark.parametrize(
    ("path", "spec", "text", "why"),
    [
        ("package.json", "1.0", PACKAGE % '"a": "1.0", "b": "1.0"', "also fits"),
        (
            "package.json",
            "a@1.0",
            '{"overrides": {"a": "2", "a": "1.0", "b": "1"}}',
            "read otherwise",
        ),
        ("go.mod", "a => ./a", "require a v0.0.0\n//«replace PIN\n//»", "no real version"),
        ("go.mod", "a => ./a", "require a v0.0.0\nreplace PIN\n", "no real version"),
        (
            "go.mod",
            "a => ./a",
            "require a v0.0.0-00010101000000-000000000000\nreplace PIN\n",
            "no real version",
        ),
        ("Cargo.toml", PATCH, "[dependencies]\nPIN\n", "no form without"),
        ("Cargo.toml", PATCH, "[patch]\nx = { PIN, b = { path = 'b' } }\n", "read otherwise"),
    ],
)
def test_what_is_no_plain_override_stays(path, spec, text, why):
    with pytest.raises(UnsafeEdit, match=why):
        edit(path, text, spec)


@pytest.mark.parametrize(
    ("path", "spec", "then", "before", "after"),
    [
        ("Dockerfile", "python:3.12.4", "python:3.12", "FROM PIN AS a", "FROM python:3.12 AS a"),
        ("Dockerfile", "curl=7.1", "curl", "RUN apt-get install PIN", "RUN apt-get install curl"),
        ("x.sh", SPEC, "my-lib>=2", "pip install PIN", "pip install 'my-lib>=2'"),
        ("x.sh", SPEC, "my-lib>=2", 'pip install "PIN"', 'pip install "my-lib>=2"'),
        ("x.sh", SPEC, "a>=2", "A=PIN b", "A='a>=2' b"),
        ("x.sh", SPEC, "a #b", "pip install PIN", "pip install 'a #b'"),
        ("Dockerfile", SPEC, "a<2", "CMD pip install PIN && b", "CMD pip install 'a<2' && b"),
        ("Dockerfile", SPEC, "a >= 2", "ENV A=PIN", "ENV A='a >= 2'"),
        ("x.sh", SPEC, "a b", "if x; then pip install PIN; fi", "if x; then pip install a b; fi"),
        ("c.txt", SPEC, "my-lib>=2", "my_lib[x]==1.4\n", "my-lib[x]>=2\n"),
        ("setup.cfg", SPEC, "my-lib>=2", "[a]\nb =\n\tPIN\n", "[a]\nb =\n\tmy-lib>=2\n"),
        ("ci.yml", "a/b@abc", "a/b@v4", "- uses: PIN # x\n", "- uses: a/b@v4 # x\n"),
        ("package.json", "a@1.0", "a@^1", SAME, SAME.replace("1.0", "^1")),
        ("Cargo.toml", 'rev = "a"', 'tag = "b"', "a = { PIN }", 'a = { tag = "b" }'),
        ("Dockerfile", SPEC, "my-lib>=2", "ARG A=PIN\n«RUN a\n»", "ARG A=my-lib>=2\n"),
        ("x.sh", SPEC, "a>=2", "conda install forge::PIN", "conda install forge::'a>=2'"),
        ("Dockerfile", "a:1.2", "a:1", "FROM PIN\nFROM b/PIN", "FROM a:1\nFROM b/a:1.2"),
        ("ci.yml", "3.9.18", "3.10", "python: PIN\n", 'python: "3.10"\n'),
        ("package.json", "a@1.0", "a@^1", PACKAGE % '"**/a": "1.0"', PACKAGE % '"**/a": "^1"'),
        ("c.txt", SPEC, "my-lib>=2", "«PIN\n»PIN\n", "my-lib>=2\n"),
    ],
)
def test_then_takes_the_specs_place(path, spec, then, before, after):
    assert edit(path, before, spec, then) == after


@pytest.mark.parametrize(
    ("path", "then", "text", "why"),
    [
        ("Dockerfile", "a", "FROM PIN@sha256:00", "digest or"),
        ("x.sh", "a>=2", 'bash -c "pip install PIN"', "one word"),
        ("x.sh", "a>=2", 'bash -c "pip install b\n PIN"', "one word"),
        ("x.sh", 'a; b<"3"', 'pip install "PIN"', "one word"),
        ("x.sh", "a", "conda install PIN=py312_0", "digest or"),
        ("x.sh", "a", "pip install PIN${SUFFIX}", "digest or"),
        ("ci.yml", "a>=2", "BEFORE: pip install PIN", "one word"),
        ("pyproject.toml", "a>=2", "before = 'pip install PIN'", "one word"),
        ("x.sh", "a", "pip install PIN --hash=sha256:00", "hashes"),
        ("c.txt", "a b", "PIN", "read otherwise"),
        ("pyproject.toml", 'a"', 'd = ["PIN"]', "one word"),
        ("pyproject.toml", 'a", "b', 'd = ["PIN"]', "one word"),
        ("ci.yml", "a: b", "- PIN", "read otherwise"),
        ("setup.py", "a'", "r = ['PIN']", "one word"),
    ],
)
def test_then_must_fit(path, then, text, why):
    with pytest.raises(UnsafeEdit, match=why):
        edit(path, text, then=then)


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("My_Lib[x]>=1; os_name=='nt'", "my-lib"),
        ("a @ git+https://x/y@abc", "a"),
        ("python:3.12.4", "python"),
        ("localhost:5000/team/base:1@sha256:00", "base"),
        ("libssl3=3.0.11-1", "libssl3"),
        ("conda-forge::numpy=1.26", "numpy"),
        ("actions/checkout@abc123", "checkout"),
        ("@scope/name@1.0", "name"),
        ('"lodash": "4.17.20"', "lodash"),
        ("replace golang.org/x/net => golang.org/x/net v0.17.0", "net"),
        ("github.com/a/b/v2 v2.0.0 => ../b", "b"),
        (PATCH, "a"),
        ("[patch.crates-io.tokio]", "tokio"),
        ("torch", None),
        ("https://x/y.whl", None),
    ],
)
def test_a_spec_names_its_pin(spec, name):
    assert package_of(spec) == name


@pytest.mark.parametrize(
    ("path", "layout", "item", "gap"),
    [
        ("c.txt", "keep\n{}\n", "{}", "\n"),
        ("pyproject.toml", PROJECT + "['keep', {}]\n", "'{}'", ", "),
        ("Dockerfile", "RUN pip install keep \\\n {}\n", "{}", " \\\n "),
        ("Dockerfile", "RUN keep\nRUN pip install {}\n", "{}", " "),
        ("Dockerfile", "RUN keep\n{}\n", "RUN pip install {}", "\n"),
    ],
)
def test_many_pins_go_at_once(path, layout, item, gap):
    pins = [Pin(f"p{n}", f"p{n}==1", "why", (), ()) for n in range(25)]
    text = layout.format(gap.join(item.format(pin.spec) for pin in pins))
    left, endings = without_pins(text.encode(), path, pins, BROUGHT)
    assert left.decode() in (
        "keep\n",
        PROJECT + "['keep']\n",
        "RUN pip install keep\n",
        "RUN keep\n",
    )
    assert sorted((x.pin, x.how) for x in endings) == sorted((x.name, "removed") for x in pins)


def test_requirement_lines_are_pips():
    pip = pytest.importorskip("pip._internal.req.req_file")
    rng, pieces = random.Random(1), ["a==1", " ", "\\", "\\\n", "\n", "\r\n", "#", " # c", "\f"]
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 12)))
        assert [x.text for x in requirement_lines(text)] == [x for _, x in pip.preprocess(text)]
