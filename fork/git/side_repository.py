"""A bare repository for another project's objects, which stay out of the user's clone."""

import hashlib

from fork.git.borrowed_settings import as_environment, missing_settings
from fork.git.process import Runner
from fork.git.repository import Repository
from fork.model.paths import encode


def side_repository(repo: Repository, url: str, hash_name: str) -> Repository:
    """It is kept between runs, so that only what is new is fetched. Each hash has its own."""
    name = hashlib.sha256(encode(url)).hexdigest()[:16]
    name += "" if hash_name == "sha1" else f"-{hash_name}"
    folder = repo.state_dir / "dependencies" / name
    place = {"GIT_DIR": str(folder), "GIT_OBJECT_DIRECTORY": str(folder / "objects")}
    if not (folder / "HEAD").exists():
        folder.mkdir(parents=True, exist_ok=True)
        Runner(str(folder), place).run(
            "init", "-q", "--bare", "--template=", f"--object-format={hash_name}"
        )
    hooks = [setting.partition("=") for setting in repo.no_hooks[1::2]]
    settings = missing_settings(repo.git, Runner(str(folder), place))
    settings += [(name, value) for name, _, value in hooks]
    side = Repository(str(folder), offline=repo.offline, env=place | as_environment(settings, {}))
    repo.closing.append(side.close)
    return side
