"""`init` and `prove`. They run in this process, and import what they need only when they do."""

import os
import sys
from typing import TYPE_CHECKING

import click

from teamctl.output import json_option, say, show, wants_json

if TYPE_CHECKING:
    from teamd.onboarding.prove import Proof


@click.command("init")
@click.option(
    "--trunk", metavar="BRANCH", help="The branch that finished work merges into. Found if not given."
)
@click.option("--force", is_flag=True, help="Replace an existing team file.")
@click.option(
    "--prove/--no-prove", default=None, help="Try the file in a fresh worktree. At a terminal, init asks."
)
@json_option
def init_command(trunk: str | None, force: bool, prove: bool | None) -> None:
    """Write .teamd/team.yaml for this repository.

    Finds the agent CLIs, the trunk, the test command and the set-up that a fresh worktree needs.
    Nothing is committed or agreed.

    \b
    teamctl init --prove
    """
    import trio

    from teamd.onboarding import wording
    from teamd.onboarding.init import initialise

    written = trio.run(initialise, _working_folder(), os.environ, trunk, force)
    say(wording.findings(written) + "\n")
    if prove is None:
        prove = bool(written.checks) and _owner_wants_proof()
    proof = _prove() if prove else None
    if proof:
        say(wording.verdict(proof) + "\n")
    show({**vars(written), "proof": proof}, wording.next_steps(is_proved=proof is not None))


@click.command("prove")
@json_option
def prove_command() -> None:
    """Try the team file in a fresh worktree.

    Runs the set-up and then the full checks of the file as it is on disk, agreed or not, in a throwaway
    worktree of the trunk. No model turn is spent, and your checkout is not touched.

    \b
    teamctl prove
    """
    from teamd.onboarding import wording

    proof = _prove()
    show(proof, wording.verdict(proof))


def _prove() -> "Proof":
    import trio

    from teamd.onboarding.prove import prove

    return trio.run(prove, _working_folder(), os.environ, say)


def _owner_wants_proof() -> bool:
    if wants_json() or not (os.isatty(0) and sys.stdout.isatty()):
        return False
    return click.confirm("Try the set-up and the checks in a fresh worktree now?", default=True)


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""  # It has been deleted, which is refused as any folder outside a repository is.
