import pytest

from fork.model.pins import Pin
from fork.pins.removal import UnsafeEdit, without_pin

PIN = Pin("my-lib", "my-lib==1.4.0", "why", (), ())
BLOCK = "# fork-pin: my_lib begin\nanything\n# fork-pin: my_lib end\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "c.txt",
            "a==1\r\nMy_Lib[x] == 1.4  # why\r\nmy-lib-extra==1.4.0",
            "a==1\r\nmy-lib-extra==1.4.0",
        ),
        ("c.txt", "my.lib==1.4.0 \\\n    --hash=sha256:00\n# my-lib==1.4.0\n", "# my-lib==1.4.0\n"),
        ("c.txt", "my-lib==1.4.0+rocm\nmy-lib==1.4.0; os_name=='nt'\n", "my-lib==1.4.0+rocm\n"),
        ("pyproject.toml", 'd = [\n  "a",\n  "my-lib==1.4.0",  # why\n]\n', 'd = [\n  "a",\n]\n'),
        (
            "pyproject.toml",
            'd = ["my-lib==1.4.0", "a"]\ne = ["a", \'my-lib==1.4.0\']\n',
            'd = ["a"]\ne = ["a"]\n',
        ),
        (
            "Dockerfile",
            "FROM x\nRUN pip install --no-cache-dir my-lib==1.4.0\nCMD y\n",
            "FROM x\nCMD y\n",
        ),
        (
            "Dockerfile",
            "RUN --mount=type=cache uv pip install \\\n  -i URL 'my-lib==1.4.0'\nCMD y\n",
            "CMD y\n",
        ),
        ("Dockerfile", 'RUN pip install a "my-lib==1.4.0" && b\n', "RUN pip install a && b\n"),
        (
            "Dockerfile",
            "RUN pip install \\\n  my-lib==1.4.0 \\\n  a\n",
            "RUN pip install \\\n  a\n",
        ),
        (
            "Dockerfile",
            "RUN pip install \\\n  a \\\n  my-lib==1.4.0\nCMD y\n",
            "RUN pip install \\\n  a\nCMD y\n",
        ),
        ("Dockerfile", "RUN pip install -r r.txt my-lib==1.4.0\n", "RUN pip install -r r.txt\n"),
        ("Dockerfile", "RUN uv pip install my-lib==1.4.0 -n a\n", "RUN uv pip install -n a\n"),
        ("x.sh", "pip install my-lib==1.4.0 -Ur r.txt\n", "pip install -Ur r.txt\n"),
        ("c.txt", *[BLOCK.replace("my_lib", "other (needed by my_lib)")] * 2),
        ("x.sh", "set -e\npython3 -m pip install my-lib==1.4.0\nrun\n", "set -e\nrun\n"),
        (
            "x.yaml",
            f"a\n{BLOCK}b\n{BLOCK.replace('my_lib', 'other')}",
            f"a\nb\n{BLOCK.replace('my_lib', 'other')}",
        ),
    ],
)
def test_only_the_pin_goes(path, before, after):
    assert without_pin(before.encode(), path, PIN).decode() == after


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Dockerfile", "RUN pip install my-lib==1.4.0 && rm -rf /cache"),
        ("Dockerfile", "ARG LIB=my-lib==1.4.0"),
        ("Dockerfile", "RUN pip install $EXTRA my-lib==1.4.0"),
        ("Dockerfile", 'RUN ["pip", "install", "my-lib==1.4.0"]'),
        ("Dockerfile", "RUN echo my-lib==1.4.0 > constraints.txt"),
        ("x.sh", "if x; then\n  pip install my-lib==1.4.0\nfi"),
        ("x.sh", "x &&\npip install my-lib==1.4.0\ny"),
        ("pyproject.toml", 'pin = "my-lib==1.4.0"'),
        ("pyproject.toml", 'command = ["pip", "install", "my-lib==1.4.0"]'),
        ("Dockerfile", "RUN pip install my-lib==1.4.0 --unheard-of a"),
        ("Dockerfile", "RUN pip install my-lib==1.4.0 \\\n\n  a"),
        ("x.sh", 'ssh host "\npip install my-lib==1.4.0"'),
        ("x.sh", "pip install my-lib==1.4.0 # why \\\necho more"),
        ("x.sh", "if x; then\n" + BLOCK.replace("_", "-") + "fi"),
        ("Dockerfile", "RUN a && \\\n" + BLOCK.replace("_", "-") + "COPY a b"),
        ("c.txt", "# fork-pin: my-lib begin"),
    ],
)
def test_what_is_not_plainly_safe_is_left(path, text):
    with pytest.raises(UnsafeEdit) as caught:
        without_pin(f"# first\n{text}\n".encode(), path, PIN)
    assert "my-lib" in text.split("\n")[caught.value.line - 2]
