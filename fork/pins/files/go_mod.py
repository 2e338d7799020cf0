"""A `replace` in go.mod."""

import re
from collections.abc import Sequence

from fork.model.text import Splice
from fork.pins.files.comments import line_end, line_start, lines_with_comment
from fork.pins.files.overrides import Override, OverridingFile
from fork.pins.files.plain import Span, UnsafeEdit

_REPLACE = re.compile(
    r'(?m)^[ \t]*(?:replace[ \t]+)?"?([\w.~/+-]+)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+\S+(?:[ \t]+v\S+)?'
    r"[ \t]*(?://.*)?\r?(?:\n|\Z)"
)
# What stands in `require` for a module that only its replacement supplies.
_NO_REAL_VERSION = r"[ \t]+v\d+\.0\.0(?:-00010101000000-0{12})?(?<!v[1-9]\.0\.0)(?![\w.+-])(?! +=>)"


class GoMod(OverridingFile):
    def read_overrides(self) -> list[Override]:
        return [Override((found[1],), *found.span()) for found in _REPLACE.finditer(self.text)]

    def without_override(self, override: Override, span: Span) -> list[Splice]:
        text = self.text
        self._require_a_real_version(override, span)
        start, end, _ = lines_with_comment(text, override.start, override.end, span, "//")
        above, below = line_start(text, max(start - 1, 0)), line_end(text, end)
        if (text[above:start].strip(), text[end:below].strip()) == ("replace (", ")"):
            start, end, _ = lines_with_comment(text, above, below, span, "//")
        # Go writes one empty line between directives, and none at the end.
        above, below = line_start(text, max(start - 1, 0)), line_end(text, end)
        is_spare = not text[above:start].strip() and not text[end:below].strip()
        return [Splice(above if is_spare else start, end)]

    def without_block(self, block: Span) -> list[Splice]:
        rest = GoMod(self.after([Splice(block.start, block.end)]))
        for override in self._holding(block):
            rest._require_a_real_version(override, block)
        return super().without_block(block)

    def loosened(self, span: Span) -> Splice | None:
        """A requirement is only a minimum, and so holds nothing back."""
        return Splice(span.end, span.end)

    def _require_a_real_version(self, override: Override, span: Span) -> None:
        [module] = override.keys
        requirement = rf"(?m)^[ \t]*(?:require[ \t]+)?{re.escape(module)}{_NO_REAL_VERSION}"
        if re.search(requirement, self.text):
            advice = "Require a released version of it first."
            raise UnsafeEdit(f"{module} is required at no real version", span, advice)

    def takes(self, splices: Sequence[Splice]) -> bool:
        after = GoMod(self.after(splices))
        return len(after.overrides) == len(self.overrides) and super().takes(splices)
