"""A gate's report as JUnit XML."""

from typing import Any
from xml.etree import ElementTree

from fork.model.report import Report
from fork.model.wording import printable, redact


def render_junit(report: Report) -> str:
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="fork gate")
    probes: Any = report.data.get("probes", [])
    errors = iter(finding for finding in report.findings if finding.severity == "error")
    for probe in probes:
        case = ElementTree.SubElement(
            suite, "testcase", classname="fork.gate", name=probe["name"], time=str(probe["seconds"])
        )
        if probe["outcome"] in ("fail", "mismatch"):
            failure = ElementTree.SubElement(
                case, "failure", type=probe["outcome"], message=_text(probe["reason"])
            )
            failure.text = _text(next(errors).detail)
        ElementTree.SubElement(case, "system-out").text = _text(
            f"{probe['outcome']}: {probe['reason']}\nLog: {probe['log']}"
        )
    # A gate that could not run must not show as an empty success.
    for finding in errors:
        case = ElementTree.SubElement(suite, "testcase", classname="fork.gate", name=finding.rule)
        ElementTree.SubElement(case, "failure", type=finding.rule, message=_text(finding.message))
    for element in (suites, suite):
        element.attrib |= {
            "tests": str(len(suite)),
            "failures": str(len(suite.findall("testcase/failure"))),
            "errors": "0",
        }
    ElementTree.indent(suites)
    document: bytes = ElementTree.tostring(suites, encoding="us-ascii", xml_declaration=True)
    return document.decode() + "\n"


def _text(text: str) -> str:
    """XML 1.0 has no way to write most control characters."""
    lines = (printable(redact(line)) for line in text.split("\n"))
    return "\n".join(lines).replace("\ufffe", "?").replace("\uffff", "?")
