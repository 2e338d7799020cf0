"""Files of upstream's that break where they are parted from the rest of its repository."""

import posixpath
from collections.abc import Collection, Iterator

from fork.findings import Finding, Rule
from fork.git.index import with_attribute
from fork.git.trees import submodule_urls
from fork.paths import ATTRIBUTES, GITLINK, LFS_POINTER, SYMLINK, Item, attribute_pattern, decode
from fork.tree import Fork
from fork.wording import shell_path, shell_word


def broken_edges(fork: Fork, paths: Collection[str]) -> list[Finding]:
    """Among these paths, which have just come or changed."""
    if not fork.layout.holds_upstream or fork.config.shares_history:
        return []
    fresh = fork.view.items_at(path for path in paths if path not in fork.changes)
    found = [*_links(fork, fresh), *_submodules(fork, fresh), *_converted(fork, fresh)]
    return [each.named(each.path or "") for each in found]


def _links(fork: Fork, fresh: dict[str, Item]) -> Iterator[Finding]:
    take = fork.places.take
    for path in (path for path, item in fresh.items() if item.mode == SYMLINK):
        target = decode(fork.repo.objects.read(fresh[path].oid))
        here, there = (_led_to(link, target) for link in (path, take.upstream(path) or path))
        if here is None or there is None or take.here(there) != here:
            hint = f"Leave it out with --drop {shell_path(path)}."
            if there is not None and here is not None:
                hint = f"{hint} Or, after the sync, add `{there}: {here}` under `take`."
            message = f"is a symlink to {target}, which is outside what is taken"
            yield Rule.SYMLINK_LEAVES_TAKE.error(message, hint, path)


def _led_to(link: str, target: str) -> str | None:
    """None outside the tree."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
    return None if f"{path}/".startswith(("/", "../")) else "" if path == "." else path


def _submodules(fork: Fork, fresh: dict[str, Item]) -> Iterator[Finding]:
    gitlinks = [path for path, item in fresh.items() if item.mode == GITLINK]
    for path in sorted(set(gitlinks) - submodule_urls(fork.tree).keys() if gitlinks else ()):
        url = submodule_urls(fork.upstream.tree(fork.base)).get(
            fork.places.take.upstream(path) or ""
        )
        if url and url.startswith(("./", "../")):  # it counts from upstream's own URL
            start, slashes, rest = fork.upstream.url.public.rpartition("://")
            url = start + slashes + posixpath.normpath(f"{rest}/{url}")
        commands = " && ".join(
            f"git config -f .gitmodules {shell_word(f'submodule.{path}.{key}')} {shell_word(value)}"
            for key, value in (("path", path), ("url", url or "URL"))
        )
        message = "is a submodule that the root's .gitmodules lacks, so `git submodule` would fail"
        hint = f"Run `{commands}`, and commit. Or leave it out with --drop {shell_path(path)}."
        yield Rule.SUBMODULE_UNLISTED.error(message, hint, path)


def _converted(fork: Fork, fresh: dict[str, Item]) -> Iterator[Finding]:
    """Git would store these otherwise than they are, so every clone finds them modified."""
    tree, files = fork.tree, [path for path, item in fresh.items() if item.is_file]
    # Under `text=auto`, git leaves a file alone that it has with CRLF already.
    as_text = with_attribute(tree, files, "text", ["set"])
    with_eol = with_attribute(tree, files, "eol", ["lf", "crlf"])
    as_text |= with_eol - with_attribute(tree, with_eol, "text", ["unset", "auto"])
    as_large = with_attribute(tree, files, "filter", ["lfs"])
    for path in sorted(as_text | as_large):
        content = fork.repo.objects.read(fresh[path].oid)
        if path in as_large and content and not content.startswith(LFS_POINTER):
            why, setting = "is no Git LFS pointer", "-filter"
        elif path in as_text and b"\r\n" in content:
            why, setting = "has CRLF line ends", "-text"
        else:
            continue
        message = f"{why}, so by the repository's attributes it would look modified in every clone"
        hint = f"Add the line `{attribute_pattern(path)} {setting}` to {ATTRIBUTES}, and commit."
        yield Rule.ATTRIBUTES_CONVERT.error(message, hint, path)
