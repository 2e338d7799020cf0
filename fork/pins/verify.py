"""`fork pins verify`: holds a real Python environment against the pins."""

import json
import subprocess
import tempfile
from typing import NamedTuple

from fork.findings import BadInput, CannotTell, Finding, Rule
from fork.manifests.python import applies, parse_requirement
from fork.pins import PinRule
from fork.pins.format import Pin, pins_in
from fork.tree import ForkTree
from fork.wording import normalised

TIMEOUT = 120

# Runs in the other interpreter, which may have nothing but its standard library.
_SURVEY = """
import json, os, platform, sys
from importlib import metadata
print()
print(json.dumps({
    "installed": [[d.metadata["Name"] or "", d.version or ""] for d in metadata.distributions()],
    "markers": {
        "python_version": "%d.%d" % sys.version_info[:2],
        "python_full_version": platform.python_version(),
        "sys_platform": sys.platform,
        "platform_system": platform.system(),
        "platform_machine": platform.machine(),
        "os_name": os.name,
    },
}))
"""


class Installed(NamedTuple):
    pin: Pin
    version: str | None = None
    holds: bool | None = None  # None: it names no version for this interpreter


def verify(fork: ForkTree, python: str) -> tuple[list[Installed], list[Finding]]:
    pins, path, (installed, markers) = pins_in(fork), fork.places.pins, _survey(python)
    results, findings = [], []
    for pin in pins:
        requirement = parse_requirement(pin.spec)
        if requirement is None or requirement.url or not applies(requirement, markers):
            results.append(Installed(pin))
            continue
        version = installed.get(normalised(requirement.name))
        holds = version is not None and requirement.specifier.contains(version, prereleases=True)
        results.append(Installed(pin, version, holds))
        if not holds:
            found = f"{requirement.name} {version} is" if version else "it is not"
            message = f"the pin is {pin.spec}, but {found} installed"
            hint = (
                "A later install may have replaced it. Give every install the pin as a constraint."
            )
            findings.append(PinRule.PIN_VIOLATED.error(message, hint, path, pin.line))
    if pins and all(each.holds is None for each in results):
        message, hint = "no pin could be checked", "Only a name with a version can be."
        findings += CannotTell(PinRule.PIN_VIOLATED, message, hint, path).findings
    return results, findings


def _survey(python: str) -> tuple[dict[str, str], dict[str, str]]:
    hint = "Give the path of a Python 3.8 or later, such as .venv/bin/python."
    try:
        # From an empty folder, so that nothing in the repository is imported or counted.
        with tempfile.TemporaryDirectory(prefix="fork-") as folder:
            done = subprocess.run(
                [python, "-c", _SURVEY],
                cwd=folder,
                capture_output=True,
                stdin=subprocess.DEVNULL,
                timeout=TIMEOUT,
                check=True,
            )
        survey = json.loads(done.stdout.splitlines()[-1])
        # The first on the path is the one that Python imports.
        return {
            normalised(name): version for name, version in reversed(survey["installed"])
        }, survey["markers"]
    except (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
        raise BadInput(
            Rule.BAD_USAGE, "did not run as a Python interpreter", hint, python
        ) from None
