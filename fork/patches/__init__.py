"""The patch series: reading, applying, rebasing and editing it."""

from enum import auto

from fork.capabilities import Capability, Verb
from fork.findings import RuleId


class PatchRule(RuleId):
    PATCH_DOES_NOT_APPLY = auto()
    PATCH_MISSING = auto()
    PATCH_UNLISTED = auto()
    PATCH_NO_CRITERION = auto()
    PATCH_OVERLAPS_LEDGER = auto()
    PATCH_NOT_APPLIED = auto()
    STRAY_EDIT = auto()
    PATCH_CONFLICT = auto()
    WITNESSES_DISAGREE = auto()
    PATCH_FOLDER_GONE = auto()
    PATCH_TEXT_IGNORED = auto()
    PATCH_AMBIGUOUS = auto()
    PATCH_BEFORE_REWRITE = auto()
    PATCH_EMPTY = auto()
    NOTHING_TO_CAPTURE = auto()
    SERIES_CHANGED = auto()
    BAD_SERIES = auto()
    BAD_PATCH = auto()
    UNKNOWN_PATCH = auto()


# The series is a term of the equation, so the proof itself checks it, and its config keys are
# among the `Places`.
CAPABILITY = Capability(
    path=lambda places: places.patches,
    sync="fork.patches.sync:rebase_series",
    explain="fork.patches.sync:explain_drops",
    review="fork.patches.review:review_patches",
    verb=Verb("patches", "fork.patches.command", "Work on the patch series."),
    json={verb: {"patches": []} for verb in ("sync", "review")},
)
