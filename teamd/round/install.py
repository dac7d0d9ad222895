"""The install, which only goes forward unless the owner declares a rollback."""

import secrets
from functools import partial

import trio

from teamd.config.team import Command
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import checks, worktrees
from teamd.integration.worktrees import Worktree
from teamd.processes.jobs import Job
from teamd.round import versions
from teamd.work import messages, rounds
from teamproto.errors import Refusal

RETRY_AFTER = 1.0


@registry.slow("round.install")
async def install(run: Run) -> Outcome:
    project, team = run.project, run.project.team
    await trio.sleep(RETRY_AFTER * run["tries"])
    async with worktrees.using(project, worktrees.INSTALL, run["merged"]) as worktree:
        # Named for this visit to the state, so that after a restart each is taken up and not run again.
        jobs = [Job(project, f"install-{run.id}-{run.entry}-{index}") for index in range(len(team.install))]
        if jobs and not jobs[0].output.exists():
            await worktree.reset(run["merged"])
            await worktree.set_up()
            if refused := await _refuse_downgrade(run, worktree):
                return refused
        for job, command in zip(jobs, team.install, strict=True):
            if failure := await checks.run_one(
                job, "install", command, worktree.path, await worktree.environment()
            ):
                return Outcome("red", reason=failure.reason, evidence=failure.evidence)
        if team.versions:
            built, running = await _built(run, worktree), await _version(worktree, team.versions.running)
            if running is None or versions.compare(built, running) != 0:
                reason = (
                    f"{built} was installed, but {running or 'nothing that names a version'} is what runs"
                )
                return Outcome("red", reason=reason, evidence="")
            return Outcome(installed=built)
    return Outcome()


async def _version(worktree: Worktree, command: str) -> str | None:
    job = Job(worktree.project, f"version-{secrets.token_hex(4)}")
    failure = await checks.run_one(
        job, "check", Command(command), worktree.path, await worktree.environment()
    )
    return None if failure else versions.version_in(job.tail())


async def _built(run: Run, worktree: Worktree) -> str:
    assert run.project.team.versions
    command = run.project.team.versions.built
    if built := await _version(worktree, command):
        return built
    raise Refusal(
        "no-version", f"`{command}` failed, or printed no version.", "Mend `version.built` in the team file."
    )


async def _refuse_downgrade(run: Run, worktree: Worktree) -> Outcome | None:
    team = run.project.team
    if team.versions is None:
        return None
    built, running = await _built(run, worktree), await _version(worktree, team.versions.running)
    running = running or rounds.last_merged(run.project, "installed")  # It may be down for a moment.
    allowed = not team.settings["forward_only_install"] or run["rollback"] == f"{running} to {built}"
    if not running or allowed or versions.compare(built, running) >= 0:
        return None
    return Outcome(
        "failed",
        then=partial(run.emit, "install.refused", built=built, running=running),
        reason=f"{built} is older than {running}, which is running",
        evidence="If that is meant: teamctl round rollback --reason TEXT",
        built=built,
        running=running,
    )


@registry.instant("install.declare-rollback")
def _declare_rollback(run: Run) -> None:
    run.emit("install.rollback", built=run["built"], running=run["running"], reason=run["reason"])
    messages.tell_owner(run.project, f"A rollback from {run['rollback']} was declared: {run['reason']}")
