import optparse
import random
import re

import pytest

from fork.model.pins import Pin
from fork.model.requirement_lines import requirement_lines
from fork.pins.files.editing import without_pins
from fork.pins.files.installers import PIP
from fork.pins.files.plain import UnsafeEdit
from fork.pins.mentions import package_of

SPEC = "my-lib==1.4.0"
BEGIN, END = "# fork-pin: my_lib begin\n", "# fork-pin: my_lib end\n"
HASHED = "other==2 \\\n    --hash=sha256:11\n"
STEP = "steps:\n  - name: x\n    run: "


def edit(path, text, spec=SPEC, then=""):
    """In the text, PIN stands for the spec, and «» for a block's marker lines."""
    text = text.replace("PIN", spec).replace("«", BEGIN).replace("»", END)
    pin = Pin("my-lib", spec, "why", (), (), then=then)
    return without_pins(text.encode(), path, [pin]).decode()


SOUND = {
    "c.txt": [
        ("a==1\r\nMy_Lib[x] == 1.4  # why\r\nmy-lib-extra==1.4.0", "a==1\r\nmy-lib-extra==1.4.0"),
        ("my.lib==1.4.0 \\\n    --hash=sha256:00\n# a note\n", "# a note\n"),
        ("my-lib==1.4.0+rocm\nPIN; os_name=='nt'\n", "my-lib==1.4.0+rocm\n"),
        ("PIN \\\n --hash=sha256:00 \\\n# of b\nb==1\n", "# of b\nb==1\n"),
        ("PIN \\\n --hash=sha256:00 \\\n\nb==1\n", "\nb==1\n"),
        (f"PIN \\\n --hash=sha256:00\n    # via -r c.in\n{HASHED}", HASHED),
        ("a==1\nPIN\n    # via\n    #   a\n    #   b\nb==1\n", "a==1\nb==1\n"),
        ("a==1\n# 1.5 of\n# My_Lib is broken\nPIN\nb==1\n", "a==1\nb==1\n"),
        ("a==1\n\n# 1.5 cannot boot\nPIN\n\nb==1\n", "a==1\n\n\nb==1\n"),
        ("# The runtime\nPIN\nb==1\n", "# The runtime\nb==1\n"),
        ("# my-lib and torch\nPIN\ntorch==1\n", "# my-lib and torch\ntorch==1\n"),
        ("# my-lib and baz\nPIN\nbaz\n", "# my-lib and baz\nbaz\n"),
        ("a<2\n\n# a is held at 1.9\nPIN\n", "a<2\n\n# a is held at 1.9\n"),
        ("# Copyright us\n# my-lib is broken\nPIN\n", "# Copyright us\n"),
        ("a\n«PIN\nb\n»c\n", "a\nc\n"),
        ("# fork-pin: other (for my_lib) begin\n", "# fork-pin: other (for my_lib) begin\n"),
    ],
    "pyproject.toml": [
        ('deps = [\n  "a",\n  # my-lib 1.5\n  "PIN",  # why\n]\n', 'deps = [\n  "a",\n]\n'),
        ("d = ['PIN', 'a']\ne = ['a', 'PIN']\nf = ['PIN']\n", "d = ['a']\ne = ['a']\nf = []\n"),
        ('[dependency-groups]\nrun = [{a = 1}, "PIN"]\n', "[dependency-groups]\nrun = [{a = 1}]\n"),
        ('d = [\n "a",\n« "PIN",\n» "b",\n]\n', 'd = [\n "a",\n "b",\n]\n'),
        ('a = 1\n«[tool.uv]\noverride = ["PIN"]\n»[b]\n', "a = 1\n[b]\n"),
    ],
    "Dockerfile": [
        ("FROM x\n# my-lib 1.5 is broken\nRUN pip install -U PIN\nCMD y\n", "FROM x\nCMD y\n"),
        ("RUN --mount=type=cache uv pip install \\\n  -i URL 'PIN'\nCMD y\n", "CMD y\n"),
        ("RUN pip install --use-pep517 -i URL PIN\n", ""),
        ("RUN uv pip install --python X --no-build-isolation-package Y PIN\n", ""),
        ('RUN pip install a "PIN" && b\n', "RUN pip install a && b\n"),
        ("RUN pip install \\\n  PIN \\\n  a\n", "RUN pip install \\\n  a\n"),
        ("RUN pip install \\\r\n  a \\\r\n  PIN\r\nCMD y", "RUN pip install \\\r\n  a\r\nCMD y"),
        ("RUN pip install a \\\n# of b\n  PIN\nCMD y\n", "RUN pip install a\n# of b\nCMD y\n"),
        ("RUN pip install PIN \\\n\n  a\n", "RUN pip install \\\n\n  a\n"),
        ("RUN pip install -r r.txt PIN >log\n", "RUN pip install -r r.txt >log\n"),
        ("RUN pip install PIN a $MORE\n", "RUN pip install a $MORE\n"),
        ("RUN uv pip install PIN -n a\n", "RUN uv pip install -n a\n"),
        ("RUN pip install PIN && rm -rf /c\n", "RUN rm -rf /c\n"),
        ("RUN pip install PIN && \\\n    b\n", "RUN b\n"),
        ("RUN a && pip install PIN && b\n", "RUN a && b\n"),
        ("RUN a && \\\n  pip install PIN && \\\n  b\n", "RUN a && \\\n  b\n"),
        ("RUN a \\\n  && pip install PIN \\\n  && b\n", "RUN a \\\n  && b\n"),
        ("RUN a \\\n  && pip install PIN\nCMD y\n", "RUN a\nCMD y\n"),
        ("RUN a && \\\n  pip install PIN\nCMD y\n", "RUN a\nCMD y\n"),
        ("RUN pip install PIN \\\n# of b\n  && b\n", "RUN \\\n# of b\n  b\n"),
        ("RUN if x; then a; pip install PIN; fi\n", "RUN if x; then a; fi\n"),
        ("RUN conda install -y -c forge PIN a\n", "RUN conda install -y -c forge a\n"),
        ("RUN micromamba install -yn base forge::PIN && b\n", "RUN b\n"),
        ("RUN <<EOF\na\npip install PIN\nb\nEOF\n", "RUN <<EOF\na\nb\nEOF\n"),
        ("RUN a && \\\n«  b PIN && \\\n»  c\n", "RUN a && \\\n  c\n"),
        ("RUN a && \\\n«  b PIN \\\n»  && c\n", "RUN a && \\\n  c\n"),
        ("RUN a \\\n«  && b PIN\n»COPY a b\n", "RUN a\nCOPY a b\n"),
        ("RUN a && \\\n«  b PIN\n»COPY a b\n", "RUN a\nCOPY a b\n"),
        ("RUN apt-get install \\\n«  PIN \\\n»  a\n", "RUN apt-get install \\\n  a\n"),
        ("FROM x\n«ENV A=PIN\nRUN b\n»CMD y\n", "FROM x\nCMD y\n"),
        ("COPY <<EOF /r.txt\na\n«PIN\n»EOF\n", "COPY <<EOF /r.txt\na\nEOF\n"),
    ],
    "x.sh": [
        ("pip install PIN -Ur r.txt\n", "pip install -Ur r.txt\n"),
        ("set -e\npython3 -m pip install PIN\nrun\n", "set -e\nrun\n"),
        ("pip install PIN # why \\\necho more\n", "echo more\n"),
        ("grep -q 'x #gpu' f && pip install a PIN\n", "grep -q 'x #gpu' f && pip install a\n"),
        ("echo é; pip install PIN; b\n", "echo é; b\n"),
        ("P=(\n a\n« PIN\n»)\n", "P=(\n a\n)\n"),
        ("«if x; then\n  b PIN\nfi\n»c\n", "c\n"),
    ],
    "ci.yml": [
        (STEP + "pip install ${{ a }}/b PIN\n", STEP + "pip install ${{ a }}/b\n"),
        (STEP + "|\n      pip install PIN\n      b\n", STEP + "|\n      b\n"),
        (STEP + "|\n      a\n      «      b PIN\n      »", STEP + "|\n      a\n"),
        (STEP + "a\n«  - run: b PIN\n»", STEP + "a\n"),
        ("script:\n  - pip install PIN\n  - b\n", "script:\n  - b\n"),
        ('script:\n  - "pip install PIN"\n  - b\n', "script:\n  - b\n"),
        ("script:\n  - pip install PIN && b\n", "script:\n  - b\n"),
        ("dependencies:\n  - a\n  - PIN  # why\n", "dependencies:\n  - a\n"),
    ],
    "Makefile": [
        ("a:\n\t@$(PIP) install PIN b\n", "a:\n\t@$(PIP) install b\n"),
        ("a:\n\t@pip install PIN\n\tb\n", "a:\n\tb\n"),
    ],
    "setup.py": [("r = [\n 'a',\n« 'PIN',\n»]\n", "r = [\n 'a',\n]\n")],
}

UNSOUND = {
    "c.txt": [
        "# fork-pin: my-lib begin",
        "-e PIN",
        f"PIN \\\n --hash=sha256:00\n{HASHED}",
        f"PIN \\\n --hash=sha256:00\n    # via\n    #   -r c.in\n    #   other\n{HASHED}",
        f"«PIN \\\n --hash=sha256:00\n    # via other\n»{HASHED}",
    ],
    "pyproject.toml": [
        'pin = "PIN"',
        'x = ["pip", "install", "PIN"]',
        'cmd = ["uv", "run", "--with", "PIN", "pytest"]',
        'x = ["uvx", "PIN"]',
        'install-deps = ["pip", "install", "PIN"]',
        'x = [\n "uv", "--with",\n« "PIN",\n» "pytest"]',
        'd = [\n "a",\n« "PIN"]\n»',
        'a = 1\n«[tool]\nb = "PIN"\n»c = 2',
        'a = """\n«PIN\n»"""',
    ],
    "Dockerfile": [
        "ARG LIB=PIN",
        "RUN pip install $EXTRA PIN",
        "RUN pip install $FLAGS URL PIN",
        "RUN pip install PIN ${CUDA:+--extra-index-url https://x/y}",
        "RUN pip install PIN $(cat ci/flags)",
        "RUN uv run --with \\\n«  PIN \\\n» pytest",
        "«FROM PIN\n»RUN a",
        "RUN pip install PIN 2>&1 >log",
        'RUN ["pip", "install", "a", "PIN"]',
        "RUN echo PIN > constraints.txt",
        "RUN pip install a PIN --unheard-of b",
        "RUN pip install a --no-binary PIN",
        "RUN pip install PIN || b",
        "RUN a || pip install PIN",
        "RUN pip install PIN | tee log",
        "RUN retry pip install PIN",
        "RUN if x; then pip install PIN; fi",
        "RUN if x; then \\\n«  b PIN; \\\n» fi",
        "RUN pip install \\\n«  PIN \\\n» -U",
        "RUN pip install a -i \\\n«  PIN \\\n» b",
        "RUN <<EOF\npip install PIN\nEOF",
        "RUN <<EOF\nif x; then\n«b PIN\n»fi\nEOF",
        "RUN python <<EOF\nif x:\n«  f('PIN')\n»EOF",
        "RUN cat <<EOF\na\n«PIN\nEOF\n»RUN b",
    ],
    "x.sh": [
        "if grep -q 'x #gpu' f; then\n  pip install PIN\nfi",
        "if pip install PIN; then a; fi",
        "f() {\n pip install PIN\n}",
        "x &&\npip install PIN\ny",
        "f() { false; a; }\nf && pip install PIN",
        "{ false; a; } && pip install PIN",
        "[ -f x ] && y\npip install PIN",
        "a\npip install PIN\necho $?",
        'ssh host "\npip install PIN"',
        "if x; then\n«b PIN\n»fi",
        "if x; then\n«b PIN\nfi\n»",
        "pip install a PIN\nif",
        "P=(\n« PIN\n»)",
    ],
    "ci.yml": [
        STEP + "pip install PIN",
        "script:\n- pip install PIN",
        "args:\n- -c\n- pip install PIN",
        "- name: a\n«  run: b PIN\n»",
        "env:\n«  A: PIN\n»b: c",
        "- a: 1\n«- b: PIN\n»  c: 2",
    ],
    "Makefile": ["a:\n\tpip install PIN\nb:\n\tc"],
    "setup.py": ["r = ['a', 'PIN']", "if x:\n«    f('PIN')\n»"],
}


@pytest.mark.parametrize(
    ("path", "before", "after"), [(path, *case) for path in SOUND for case in SOUND[path]]
)
def test_only_the_pin_goes(path, before, after):
    assert edit(path, before) == after


@pytest.mark.parametrize(("path", "text"), [(path, x) for path in UNSOUND for x in UNSOUND[path]])
def test_what_cannot_be_shown_sound_is_left(path, text):
    with pytest.raises(UnsafeEdit) as caught:
        edit(path, f"# first\n{text}\n")
    lines = f"# first\n{text}".replace("«", BEGIN).replace("»", END).split("\n")
    assert re.search("PIN|my.lib", lines[caught.value.line - 1])


def test_a_refusal_names_the_line_as_it_was_before_any_edit():
    with pytest.raises(UnsafeEdit) as caught:
        edit("Dockerfile", "«RUN a\n»RUN b\nARG A=PIN\n")
    assert caught.value.line == 5


PACKAGE = '{\n  "dependencies": {"a": "1.0"},\n  "overrides": {\n    %s\n  }\n}\n'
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
    assert edit(path, before, spec) == after


@pytest.mark.parametrize(
    ("path", "spec", "text"),
    [
        ("package.json", "a@1.0", PACKAGE % '"b": "2"'),
        ("package.json", "1.0", PACKAGE % '"a": "1.0", "b": "1.0"'),
        ("package.json", "a@1.0", '{"overrides": {"a": "2", "a": "1.0", "b": "1"}}'),
        ("go.mod", "x.org/a v1.2.0", GO_MOD),
        ("go.mod", "a => ./a", "require a v0.0.0\nreplace PIN\n"),
        ("go.mod", "a => ./a", "require a v0.0.0-00010101000000-000000000000\nreplace PIN\n"),
        ("Cargo.toml", PATCH, "[dependencies]\nPIN\n"),
        ("Cargo.toml", PATCH, "[patch]\nx = { PIN, b = { path = 'b' } }\n"),
    ],
)
def test_what_is_no_plain_override_stays(path, spec, text):
    with pytest.raises(UnsafeEdit):
        edit(path, text, spec)


@pytest.mark.parametrize(
    ("path", "spec", "then", "before", "after"),
    [
        ("Dockerfile", "python:3.12.4", "python:3.12", "FROM PIN AS a", "FROM python:3.12 AS a"),
        ("Dockerfile", "curl=7.1", "curl", "RUN apt-get install PIN", "RUN apt-get install curl"),
        ("x.sh", SPEC, "my-lib>=2", "pip install PIN", "pip install 'my-lib>=2'"),
        ("x.sh", SPEC, "my-lib>=2", 'pip install "PIN"', 'pip install "my-lib>=2"'),
        ("x.sh", SPEC, "a b", "if x; then pip install PIN; fi", "if x; then pip install a b; fi"),
        ("c.txt", SPEC, "my-lib>=2", "my_lib[x]==1.4\n", "my-lib[x]>=2\n"),
        ("setup.cfg", SPEC, "my-lib>=2", "[a]\nb =\n\tPIN\n", "[a]\nb =\n\tmy-lib>=2\n"),
        ("ci.yml", "a/b@abc", "a/b@v4", "- uses: PIN # x\n", "- uses: a/b@v4 # x\n"),
        ("package.json", "a@1.0", "a@^1", PACKAGE % '"a": "1.0"', PACKAGE % '"a": "^1"'),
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
    ("path", "then", "text"),
    [
        ("Dockerfile", "a", "FROM PIN@sha256:00"),
        ("x.sh", "a>=2", "A=PIN b"),
        ("x.sh", "a>=2", 'bash -c "pip install PIN"'),
        ("x.sh", "a>=2", 'bash -c "pip install b\n PIN"'),
        ("x.sh", 'a; b<"3"', 'pip install "PIN"'),
        ("x.sh", "a", "conda install PIN=py312_0"),
        ("x.sh", "a", "pip install PIN${SUFFIX}"),
        ("Dockerfile", "a<2", "CMD pip install PIN && b"),
        ("Dockerfile", "a >= 2", "ENV A=PIN"),
        ("ci.yml", "a>=2", "BEFORE: pip install PIN"),
        ("pyproject.toml", "a>=2", "before = 'pip install PIN'"),
        ("x.sh", "a #b", "pip install PIN"),
        ("c.txt", "a", "PIN --hash=sha256:00"),
        ("c.txt", "a b", "PIN"),
        ("pyproject.toml", 'a"', 'd = ["PIN"]'),
        ("pyproject.toml", 'a", "b', 'd = ["PIN"]'),
        ("ci.yml", "a: b", "- PIN"),
        ("setup.py", "a'", "r = ['PIN']"),
    ],
)
def test_then_must_fit(path, then, text):
    with pytest.raises(UnsafeEdit):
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
        ("a.toml", "deps = ['keep', {}]\n", "'{}'", ", "),
        ("Dockerfile", "RUN pip install keep \\\n {}\n", "{}", " \\\n "),
        ("Dockerfile", "RUN keep\nRUN pip install {}\n", "{}", " "),
        ("Dockerfile", "RUN keep\nRUN {}\n", "pip install {}", " && "),
        ("x.sh", "keep\n{}\n", "pip install {}", "\n"),
    ],
)
def test_many_pins_go_at_once(path, layout, item, gap):
    pins = [Pin(f"p{n}", f"p{n}==1", "why", (), ()) for n in range(25)]
    text = layout.format(gap.join(item.format(pin.spec) for pin in pins))
    left = without_pins(text.encode(), path, pins).decode()
    assert left in ("keep\n", "deps = ['keep']\n", "RUN pip install keep\n", "RUN keep\n")


def test_pips_options_are_known_as_pip_has_them():
    commands = pytest.importorskip("pip._internal.commands")
    parser, compared = commands.create_command("install").parser, 0
    for name in sorted(PIP.flags | PIP.with_value | PIP.sources):
        if isinstance(option := parser.get_option(name), optparse.Option):
            assert option.takes_value() == (name not in PIP.flags), name
            compared += 1
    assert compared > 50


def test_requirement_lines_are_pips():
    pip = pytest.importorskip("pip._internal.req.req_file")
    rng, pieces = random.Random(1), ["a==1", " ", "\\", "\\\n", "\n", "\r\n", "#", " # c", "\f"]
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 12)))
        assert [x.text for x in requirement_lines(text)] == [x for _, x in pip.preprocess(text)]
