"""What a seat's processes are given: their environment, `teamctl`, and the hook's command."""

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from teamd.config.projects import Project
from teamd.work import roster
from teamproto import places


def tools_folder(home: Path) -> Path:
    return home / "bin"


def install_teamctl(home: Path) -> None:
    """Seats get the `teamctl` of this daemon's own installation, whatever else their PATH holds."""
    folder = tools_folder(home)
    folder.mkdir(exist_ok=True)
    draft = folder / "teamctl.new"
    run = f"TEAMD_HOME={shlex.quote(str(home))} exec {shlex.quote(sys.executable)} -P -m teamctl"
    draft.write_text(f'#!/bin/sh\n{run} "$@"\n', encoding="utf-8")
    draft.chmod(0o700)
    draft.replace(folder / "teamctl")


def seat_folder(project: Project, name: str) -> Path:
    """Holds the seat's token, for its hook, and the files that its adapter generates."""
    folder = project.folder / "seats" / name
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "token").exists():
        (folder / "token").write_text(roster.presence(project, name).token, encoding="utf-8")
    return folder


def hook_argv(project: Project, name: str) -> list[str]:
    shim = find_spec("teamctl.hook")
    assert shim and shim.origin
    home = os.fspath(project.home)
    token = seat_folder(project, name) / "token"
    return [
        sys.executable,
        "-I",
        "-S",
        shim.origin,
        places.socket_path(home),
        places.spool_path(home),
        str(token),
    ]


def identity(project: Project, name: str) -> dict[str, str]:
    return {
        "TEAMD_HOME": str(project.home),
        "TEAMD_SEAT": name,
        "TEAMD_TOKEN": roster.presence(project, name).token,
    }
