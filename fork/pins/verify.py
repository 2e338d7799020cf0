"""`fork pins verify`: holds a real Python environment against the pins."""

import json
import subprocess
import tempfile

from fork.model.errors import BadInput
from fork.model.findings import Rule, status_of
from fork.model.paths import PINS
from fork.model.pins import Pin, normalised
from fork.model.ranges import applies, parse_requirement
from fork.model.report import Report, Row
from fork.model.wording import count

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


def verify(pins: list[Pin], python: str) -> Report:
    installed, markers = _survey(python)
    report, rows = Report(), []
    records: list[dict[str, object]] = []
    for pin in pins:
        requirement = parse_requirement(pin.spec)
        if requirement is None or requirement.url or not applies(requirement, markers):
            rows.append(Row(pin.spec, "not checked: it names no version for this interpreter"))
            records.append({"name": pin.name, "spec": pin.spec, "installed": None, "holds": None})
            continue
        version = installed.get(normalised(requirement.name))
        try:
            holds = version is not None and requirement.specifier.contains(
                version, prereleases=True
            )
        except ValueError:
            holds = False
        records.append({"name": pin.name, "spec": pin.spec, "installed": version, "holds": holds})
        if holds:
            rows.append(Row(pin.spec, f"holds: {version} is installed"))
        else:
            found = (
                f"{requirement.name} {version} is installed" if version else "it is not installed"
            )
            hint = (
                "A later install may have replaced it. Give every install the pin as a constraint."
            )
            report.findings.append(
                Rule.PIN_VIOLATED.error(
                    f"the pin is {pin.spec}, but {found}",
                    hint,
                    PINS,
                    pin.line,
                )
            )
    if pins and all(record["holds"] is None for record in records):
        message, hint = "no pin could be checked", "Only a name with a version can be."
        report.findings.append(
            Rule.PIN_VIOLATED.error(message, hint, PINS)._replace(undecided=True)
        )
    held = sum(record["holds"] is True for record in records)
    report.headline = f"{held} of {count(len(pins), 'pin')} hold in {python}"
    report.status, report.data["pins"] = status_of(report.findings), records
    report.add_section("Pins", rows, limit=None)
    return report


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
