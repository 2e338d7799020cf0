"""Lends the network settings of the user's clone to a repository of the tool's own."""

import os
from collections import Counter

from fork.git.process import Env, Runner

_FOR_THE_NETWORK = (
    *("url.", "http.", "credential.", "protocol.", "ssh.", "transfer."),
    *("core.sshcommand", "core.gitproxy", "core.askpass"),
)


def missing_settings(users: Runner, ours: Runner) -> list[tuple[str, str]]:
    """Such as the proxy or the credentials in the clone's own config."""
    seen, missing = Counter(ours.records("config", "--list", "-z")), []
    for record in users.records("config", "--list", "-z"):
        name, has_value, value = record.partition("\n")
        seen[record] -= 1
        if seen[record] < 0 and name.startswith(_FOR_THE_NETWORK):
            missing.append((name, value if has_value else "true"))
    return missing


def as_environment(settings: list[tuple[str, str]], env: Env) -> dict[str, str]:
    """On a command line, other users could read a token."""
    first = int({**os.environ, **env}.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (name, value) in enumerate(settings, first):
        added |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return added
