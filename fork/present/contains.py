from fork.model.criteria import Judgement
from fork.model.findings import Status
from fork.model.wording import count
from fork.output.report import Report, Row
from fork.present.schema import verdict_json


def present_contains(typed: str, revision: str, answers: list[tuple[str, Judgement]]) -> Report:
    verdicts = [answer.verdict for _, answer in answers]
    report = Report(
        f"{verdicts.count('met')} of {count(len(answers), 'change')} in effect at {typed}"
    )
    if set(verdicts) != {"met"}:
        report.status = Status.NO if "unmet" in verdicts else Status.CANNOT_TELL
    report.add_section(
        "Changes", [Row(change, a.verdict, [a.evidence]) for change, a in answers], None
    )
    results = [{"change": change} | verdict_json(answer) for change, answer in answers]
    report.data = {"revision": revision, "results": results}
    return report
