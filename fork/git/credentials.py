"""Gives git a password for one host, through its environment and never its command line."""

import os
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from fork.git.process import Runner, configuring
from fork.model.errors import BadInput
from fork.model.findings import Rule

UPSTREAM_CREDENTIALS = "FORK_UPSTREAM_CREDENTIALS"
SYNC_TOKEN = "FORK_SYNC_TOKEN"


class Login(NamedTuple):
    origin: str  # scheme, host and port
    user: str
    password: str


def with_logins(git: Runner, logins: Sequence[Login]) -> Runner:
    for origin, user, password in logins:
        name = f"FORK_LOGIN_{len(git.env)}"  # one that this runner does not have yet
        helper = f"""!f() {{ test "$1" != get || printf '%s\\n' "${name}"; }}; f"""
        # The empty value sets aside the user's helpers, which might answer first, or store it.
        flags = configuring(f"credential.{origin}.helper=", f"credential.{origin}.helper={helper}")
        git = git.within(env={name: f"username={user}\npassword={password}"}).configured(flags)
    return git


def upstream_logins() -> list[Login]:
    """Each names its host, so no change to a config can send it elsewhere."""
    return [_login(word) for word in os.environ.get(UPSTREAM_CREDENTIALS, "").split()]


def _login(text: str) -> Login:
    try:
        url = urlsplit(text)
        host, user, password = url.netloc.rpartition("@")[2], url.username, url.password
    except ValueError:
        host, user, password = "", None, None
    login = Login(
        f"{text.partition(':')[0]}://{host}", unquote(user or ""), unquote(password or "")
    )
    is_web = login.origin.startswith(("https://", "http://")) and "=" not in host
    if not (is_web and host and all(part and part.isprintable() for part in login)):
        hint = "Write each as https://USER:TOKEN@HOST, with spaces or line breaks between them."
        raise BadInput(Rule.BAD_USAGE, f"{UPSTREAM_CREDENTIALS} cannot be read", hint)
    return login
