"""The one seam: each capability declares itself in its package's `__init__.py`.

Only those declarations load with every command. A hook is named as "module:function", so that its
code loads only in a fork that uses it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from fork.findings import RuleId
from fork.parsing.schema import Key
from fork.paths import Places

# The packages, in the order in which their hooks run.
NAMES = ("gate", "regenerate", "versions", "patches", "pins", "audit", "wheels", "advisories")

Hook = Literal[
    "check", "sync", "preflight", "finish", "finish_unused", "explain", "review", "outlook"
]


class Verb(NamedTuple):
    name: str
    module: str  # which has a click `command`
    summary: str


@dataclass(frozen=True)
class Capability:
    # A fork uses it if the config sets one of its keys, the fork has its file or folder, or a
    # sync is given one of its flags, by their names in `SyncOptions`.
    keys: Sequence[Key[Any]] = ()
    path: Callable[[Places], str] | None = None
    flags: Sequence[str] = ()
    is_asked_for: Callable[[Any], bool] | None = None  # by the config, in place of its keys

    check: str = ""  # (Fork) -> Iterable[Finding]
    always_checks: bool = False  # in a fork that does not use it too
    sync: str = ""  # (Plan) -> None: edits the fork's files
    preflight: str = ""  # (Plan) -> Iterable[Finding]: judges the result, and edits nothing
    finish: str = ""  # (Plan) -> None: may run commands; only a sync gets this far
    finish_unused: str = ""  # (Plan) -> None: in its place, in a fork that does not use it
    explain: str = ""  # (Upgrade, trailers) -> Iterable[Explanation]: for the second proof
    review: str = ""  # (PullRequest, Report) -> Concern | None
    outlook: str = ""  # (Outlook, Report) -> None: for `status` and `report`
    verb: Verb | None = None

    waivable: Sequence[RuleId] = ()  # by a name, in which case, `-`, `_` and `.` do not matter
    waivable_by_path: Sequence[RuleId] = ()
    # By verb: its keys in the JSON, as they are in a fork that does not use it.
    json: Mapping[str, Mapping[str, object]] = field(default_factory=dict)


@cache
def all_capabilities() -> list[Capability]:
    return [import_module(f"fork.{name}").CAPABILITY for name in NAMES]


def hooks(hook: Hook, is_used: Callable[[Capability], bool]) -> list[Callable[..., Any]]:
    named = (each for each in all_capabilities() if getattr(each, hook))
    return [resolve_name(getattr(each, hook)) for each in named if is_used(each)]


def empty_json(verb: str) -> dict[str, object]:
    return {k: value for each in all_capabilities() for k, value in each.json.get(verb, {}).items()}


def all_rules() -> dict[str, RuleId]:
    all_capabilities()  # which defines their classes
    return {str(rule): rule for group in RuleId.__subclasses__() for rule in group}
