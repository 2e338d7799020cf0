"""A pytest plugin: a full run fails unless the tool reported each rule in some passing test."""

import re

import pytest

# As text, as JSON, and as an annotation for GitHub.
REPORTED = re.compile(
    r'(?m)(?:^(?:error|warning|note)\[|^ +"rule": "|^::\w+ (?:\S.*,)?title=)([a-z0-9-]+)'
)
NARROWING = ("keyword", "markexpr", "deselect", "lf", "stepwise")

_in_this_test = set()


def record(output):
    _in_this_test.update(REPORTED.findall(output))


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Tally(config))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    if call.when != "setup":
        report.tripped = sorted(_in_this_test)  # xdist sends a report's attributes along
        _in_this_test.clear()
    return report


class Tally:
    def __init__(self, config):
        self.config, self.files, self.tripped, self.verdict = config, set(), set(), None

    def pytest_collectreport(self, report):
        if report.skipped:
            self.files.add(report.fspath)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.files.add(report.fspath)
        if report.when == "call" and report.passed:
            self.tripped.update(report.tripped)

    def is_full(self, session):
        root = self.config.rootpath
        return not (
            session.shouldstop
            or session.shouldfail
            or session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
            or any(self.config.getoption(name, None) for name in NARROWING)
            or any("::" in word for word in self.config.args)
            or set(root.glob("tests/**/test_*.py")) - {root / file for file in self.files}
        )

    def pytest_sessionfinish(self, session):
        if not self.is_full(session):
            return
        page = (self.config.rootpath / "docs/reference/rules.md").read_text()
        rules = set(re.findall(r"(?m)^### (\S+)$", page))
        self.verdict = f"Each of the {len(rules)} rules was tripped."
        if not rules or rules - self.tripped:
            missing = (
                ", ".join(sorted(rules - self.tripped)) or "docs/reference/rules.md lists none"
            )
            self.verdict = f"FAILED: rules that no passing test tripped: {missing}"
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self.verdict:
            terminalreporter.write_line(self.verdict, red=self.verdict.startswith("FAILED"))
