"""Where a daemon keeps its state, and where it listens. Plain strings: pathlib is slow to import."""

import os
import stat

from teamproto.errors import Refusal

SUN_PATH_LIMIT = 103
"""The longest socket path on macOS; Linux allows four bytes more."""


def home() -> str:
    if chosen := os.environ.get("TEAMD_HOME"):
        return os.path.realpath(os.path.expanduser(chosen))
    import platformdirs

    return os.path.realpath(platformdirs.user_state_dir("teamd"))


def config(home: str) -> str:
    """The folder of the user's own configuration."""
    import platformdirs

    usual = home == os.path.realpath(platformdirs.user_state_dir("teamd"))
    return platformdirs.user_config_dir("teamd") if usual else home


def socket_path(home: str, name: str = "teamd") -> str:
    """Depends on `home` alone, so that a shell, cron and a service all find the same daemon."""
    path = os.path.join(home, "run", f"{name}.sock")
    if len(os.fsencode(path)) <= SUN_PATH_LIMIT:
        return path
    import hashlib

    folder = f"/tmp/teamd-{os.getuid()}"
    make_private(folder)
    return f"{folder}/{hashlib.sha256(os.fsencode(path)).hexdigest()[:24]}.sock"


def spool_path(home: str) -> str:
    return os.path.join(home, "spool")


def lock_path(home: str) -> str:
    return os.path.join(home, "run", "teamd.lock")


def log_path(home: str) -> str:
    return os.path.join(home, "teamd.log")


def make_private(folder: str) -> None:
    """Make `folder` exist with mode 0700, and refuse one that another user planted."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
        raise Refusal(
            "foreign-folder", f"{folder} is not a folder of yours.", "Remove it, or set TEAMD_HOME elsewhere."
        )
    if stat.S_IMODE(found.st_mode) != 0o700:
        os.chmod(folder, 0o700)
