"""Reads what starts a GitHub workflow."""

from fork.model.document import Document
from fork.model.errors import BadInput
from fork.model.findings import Rule
from fork.model.yaml_nodes import MAX_BYTES

_UNREADABLE = ["unknown, since the file cannot be read"]


def describe_triggers(content: bytes) -> list[str]:
    """Each event, a schedule first and with its cron lines."""
    if len(content) > MAX_BYTES:
        return _UNREADABLE
    try:
        document = Document(content, "", Rule.BAD_CONFIG)
    except BadInput:
        return _UNREADABLE
    events = document.named(document.root).get("on")
    if events is None or not isinstance(events.value, dict):
        return [document.text(item) for item in document.items(events)]
    schedule = document.items(events.value.get("schedule"))
    crons = [document.text(document.named(item).get("cron")) for item in schedule]
    others = [name for name in events.value if name != "schedule"]
    return [f"schedule (cron {cron})" for cron in crons] + others
