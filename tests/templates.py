"""Repositories that many tests start from are built once, and then copied."""

import os
import shutil
import tempfile
from pathlib import Path

store = None  # a folder that lasts for the run
_made = {}


def make(path, key, build):
    """Does what `build(path)` does. `key` holds all that it depends on, apart from git's setup."""
    config = Path(os.environ["HOME"], ".gitconfig")
    if store is None or not config.exists():
        return build(path)
    variables = [(name, os.environ[name]) for name in os.environ if name.startswith("GIT_")]
    setup = frozenset(each for each in variables if each[0] != "GIT_CEILING_DIRECTORIES")
    key = (key, setup, config.read_bytes())
    if key not in _made:  # most are needed only once
        _made[key] = None
        return build(path)
    if _made[key] is None:
        build(template := Path(tempfile.mkdtemp(dir=store)))
        _made[key] = template
    return _copy(str(_made[key]), str(path))


def _copy(source, target):
    """`shutil.copytree` takes as long as the git that this saves."""
    os.makedirs(target, exist_ok=True)
    for entry in list(os.scandir(source)):
        place = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry), place)
        elif entry.is_dir():
            _copy(entry.path, place)
        else:
            shutil.copyfile(entry.path, place)
            os.chmod(place, entry.stat().st_mode)
