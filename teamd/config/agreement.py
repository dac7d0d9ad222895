"""The agreement: the team file as the owner last confirmed it. The daemon runs nothing else."""

import difflib
import hashlib
from pathlib import Path
from typing import NoReturn

import structlog
import trio

from teamd.config.projects import Project, Projects
from teamd.config.team import TEAM_FILE
from teamd.config.yaml_source import MAX_BYTES
from teamproto.errors import Refusal

WATCH_STEP_MS = 200
WATCH_RETRY_AFTER = 60.0


def read_team_file(root: Path) -> bytes:
    try:
        with (root / TEAM_FILE).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(
            "no-team-file", f"Cannot read {root / TEAM_FILE}: {error.strerror}.", "Run: teamctl init"
        ) from None


def digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()


def standing(project: Project, root: Path) -> str:
    """`agreed`, `pending` or `missing`."""
    try:
        return "agreed" if read_team_file(root) == project.agreed_source else "pending"
    except Refusal:
        return "missing"


def describe_change(project: Project, source: bytes) -> str:
    """What the owner is asked to agree to: the whole file at first, and then what differs."""
    old, new = (
        text.decode("utf-8-sig", errors="replace").splitlines()
        for text in (project.agreed_source or b"", source)
    )
    changes = list(difflib.unified_diff(old, new, "agreed", TEAM_FILE, lineterm=""))
    return "\n".join(changes if old and changes else new)


def pin(project: Project, root: Path, source: bytes, agreed_by: str) -> None:
    store = project.store
    id = store.run(
        "INSERT INTO agreements (project, digest, source, agreed_by, at) VALUES (?, ?, ?, ?, ?)",
        *(project.id, digest(source), source, agreed_by, store.clock.now()),
    )
    store.run("UPDATE projects SET agreement = ?, root = ? WHERE id = ?", id, str(root), project.id)
    project.emit("team.agreed", digest=digest(source)[:12], by=agreed_by)
    store.agreements_changed.ring()


async def watch_team_files(projects: Projects) -> NoReturn:
    """Log each edit of an agreed team file. The watch starts again whenever its set of folders changes."""
    seen: dict[int, bytes] = {}
    while True:
        changed = projects.store.agreements_changed.next()
        agreed = [project for project in projects.all() if project.agreed_source]
        async with trio.open_nursery() as nursery:
            stop = trio.Event()  # The watch waits in a thread, which cancelling does not reach.
            if agreed:
                nursery.start_soon(_watch, agreed, seen, projects, stop)
            try:
                await changed.wait()
            finally:
                stop.set()
            nursery.cancel_scope.cancel()


async def _watch(agreed: list[Project], seen: dict[int, bytes], projects: Projects, stop: trio.Event) -> None:
    import watchfiles

    def folders() -> list[Path]:
        # The root as well, because switching branches can remove the team file's folder and bring it back.
        return [path for p in agreed for path in (p.root, (p.root / TEAM_FILE).parent) if path.is_dir()]

    def notice() -> None:
        for project in agreed:
            now = standing(project, project.root)
            source = b"" if now == "missing" else read_team_file(project.root)
            if now != "agreed" and seen.get(project.id) != source:
                project.emit(f"team.{now}", digest=digest(source)[:12])
            seen[project.id] = source

    try:
        await projects.store.write(notice)
        if not (watched := folders()):
            return
        first = True  # An edit that is made while the watch starts shows as no change.
        async for changes in watchfiles.awatch(
            *watched,
            yield_on_timeout=True,
            recursive=False,
            step=WATCH_STEP_MS,
            stop_event=stop,
            watch_filter=lambda _, path: ".teamd" in path,
        ):
            if changes or first:
                await projects.store.write(notice)
            first = False
            if any(path.endswith(".teamd") for _, path in changes):
                break
    except Exception:  # Out of watches, say. `status` reads the file itself, so it stays right.
        structlog.get_logger().exception("cannot watch the team files")
        await trio.sleep(WATCH_RETRY_AFTER)
    if not stop.is_set():
        projects.store.agreements_changed.ring()
