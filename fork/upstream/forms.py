"""Picks the form of upstream that a config names."""

from pkgutil import resolve_name

from fork.git.network import ProgressLine
from fork.git.repository import Repository
from fork.upstream.config import UpstreamConfig
from fork.upstream.git_upstream import GitUpstream
from fork.upstream.protocol import Upstream
from fork.urls import Url

_OF_ARCHIVES = "fork.upstream.archive.archive_upstream:ArchiveUpstream"  # it loads the HTTP library


def open_upstream(
    repo: Repository, url: Url, config: UpstreamConfig, progress: ProgressLine | None = None
) -> Upstream:
    form: type[Upstream] = resolve_name(_OF_ARCHIVES) if config.archive else GitUpstream
    return form(repo, url, config, progress)
