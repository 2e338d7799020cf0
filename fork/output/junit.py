"""A gate's report as JUnit XML."""

from xml.etree import ElementTree

from fork.findings import errors_in
from fork.output.report import Report
from fork.urls import without_logins
from fork.wording import printable


def render_junit(report: Report) -> str:
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="fork gate")
    for name, seconds, output, failure in report.cases:
        case = ElementTree.SubElement(
            suite, "testcase", classname="fork.gate", name=name, time=str(seconds)
        )
        if failure:
            kind, message, text = failure
            ElementTree.SubElement(case, "failure", type=kind, message=_text(message)).text = _text(
                text
            )
        ElementTree.SubElement(case, "system-out").text = _text(output)
    # A gate that could not run must not show as an empty success.
    for finding in [] if report.cases else errors_in(report.findings):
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
    lines = (printable(without_logins(line)) for line in text.split("\n"))
    return "\n".join(lines).replace("\ufffe", "?").replace("\uffff", "?")
