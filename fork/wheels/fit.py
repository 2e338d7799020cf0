"""Preflight: does each promised requirement have a wheel that installs on each target?"""

import re
from collections.abc import Iterator
from contextlib import suppress

from packaging.utils import canonicalize_name

from fork.core.newer import older_than
from fork.core.upgrade import Upgrade
from fork.git.network import Unreachable
from fork.model.errors import BadInput, CannotTell
from fork.model.findings import Finding, Rule
from fork.model.lock import Base
from fork.model.ranges import applies, parse_requirement
from fork.model.release_config import PLACEHOLDER, Wheel
from fork.model.wording import did_you_mean, excerpt, redact
from fork.versions.placeholders import fill, placeholders
from fork.wheels.hosts import Host, host_of, this_host
from fork.wheels.index import IndexUnreachable
from fork.wheels.offer import Offer

MAX_OLDER_INDEXES = 5


def wheel_findings(upgrade: Upgrade, *, with_host: bool) -> list[Finding]:
    config = upgrade.config.release
    hosts = [host_of(target) for target in config.targets]
    if with_host:
        hosts.append(this_host())
    if not hosts:
        message = "there is no target, so no wheel was checked"
        hint = "Add `targets` to the config, or pass --host."
        return [
            Rule.WHEEL_UNFIT.warning(
                message, hint, upgrade.config.places.config, config.wheels[0].line
            )
        ]
    return [finding for wheel in config.wheels for finding in _Promise(upgrade, wheel).check(hosts)]


class _Promise:
    """One requirement at the new release, and the indexes that may have it."""

    def __init__(self, upgrade: Upgrade, wheel: Wheel) -> None:
        self.upgrade, self.wheel = upgrade, wheel
        text = self._filled(wheel.requirement, upgrade.new)
        requirement = parse_requirement(text)
        if requirement is None:
            message, hint = f"{excerpt(text)} is not a requirement", 'Write "name=={version}".'
            raise BadInput(Rule.BAD_CONFIG, message, hint, upgrade.config.places.config, wheel.line)
        self.requirement, self.url = requirement, self._filled(wheel.index_url, upgrade.new)
        self._offers: dict[str, Offer] = {}

    def check(self, hosts: list[Host]) -> Iterator[Finding]:
        line, path = self.wheel.line, self.upgrade.config.places.config
        name = canonicalize_name(self.requirement.name)
        try:
            for host in hosts:
                if applies(self.requirement, host.markers) and (finding := self._finding(host)):
                    finding = finding._replace(path=path, line=line)
                    yield finding.named(f"{name}@{host.name}", name, host.name)
        except IndexUnreachable as error:
            message = f"cannot read {redact(self.url)}: {error}"
            hint = "Check the URL and the network."
            [finding] = CannotTell(Rule.INDEX_UNREACHABLE, message, hint, path, line).findings
            yield finding.named(name)

    def _finding(self, host: Host) -> Finding | None:
        chosen, why = self._offer_at(self.url).choose(self.requirement.specifier, host)
        if chosen is None:
            message = f"no wheel of {self.requirement} installs on {host.name}: {why}"
            return Rule.WHEEL_UNFIT.error(message, self._way_on(host))
        if chosen.file.is_yanked:
            message = f"{chosen.file.name} is yanked, and installs on {host.name} only by its pin"
            return Rule.WHEEL_UNFIT.warning(message, "See the index for why it was withdrawn.")
        return None

    def _way_on(self, host: Host) -> str:
        with suppress(Unreachable):
            for url in self._index_urls():
                with suppress(IndexUnreachable):
                    if newest := self._offer_at(url).newest_for(host):
                        return f"The newest release that fits is {newest}."
        return "No release fits, on the indexes that could be read."

    def _index_urls(self) -> Iterator[str]:
        """This release's index; then, where each release has its own, those of older ones."""
        yield self.url
        if PLACEHOLDER.search(self.wheel.index_url):
            upstream = self.upgrade.old.upstream
            for tag in older_than(upstream, self.upgrade.new)[:MAX_OLDER_INDEXES]:
                yield self._filled(self.wheel.index_url, Base(tag, upstream.advertised[tag]))

    def _offer_at(self, url: str) -> Offer:
        if url not in self._offers:
            project = canonicalize_name(self.requirement.name)
            self._offers[url] = Offer(url, project, offline=self.upgrade.old.repo.offline)
        return self._offers[url]

    def _filled(self, template: str, base: Base) -> str:
        config = self.upgrade.config
        values = {each.name: each.value for each in config.release.values if each.value}

        def value_of(found: re.Match[str]) -> str:
            if found[1] not in values:
                hint = (
                    did_you_mean(found[1], values)
                    + "Use {tag}, {version}, or a name in `versions`."
                )
                message = f"{found[0]} has no value"
                raise BadInput(
                    Rule.BAD_CONFIG, message, hint, config.places.config, self.wheel.line
                )
            return values[found[1]]

        return re.sub(r"\{([\w.-]+)\}", value_of, fill(template, placeholders(config, base)))
