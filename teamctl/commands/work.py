"""A seat's own commands. Each is about its current task, unless an item is named."""

from typing import IO, get_args

import click

from teamctl import spool
from teamctl.client import call
from teamctl.options import Duration, timeout_option
from teamctl.output import json_option, read_text, required_text, show, text_option
from teamproto import replies, requests


@click.command("next")
@click.option("--wait", is_flag=True, help="Wait until there is a task, or the round ends.")
@timeout_option
@json_option
def next_command(wait: bool, timeout: float | None) -> None:
    """Show your task, or ask for one. For a seat."""
    offer = call(requests.Next(wait, timeout), replies.Offer)
    show(offer, offer.text())


@click.command("ack")
@click.argument("id", required=False)
@click.option(
    "--eta", type=Duration("m"), required=True, metavar="MINUTES", help="How long you expect to need."
)
@json_option
def ack_command(id: str | None, eta: float) -> None:
    """Accept an offer, which checks out its branch. For a seat."""
    if not 0 < eta <= requests.MAX_ETA_MINUTES:
        raise click.BadParameter(
            f"must be above 0 and at most {requests.MAX_ETA_MINUTES}.", param_hint="--eta"
        )
    accepted = call(requests.Ack(eta, id), replies.Accepted)
    show(
        accepted,
        f"Item {accepted.item} is yours, on {accepted.branch}."
        if accepted.item and accepted.branch
        else "Noted.",
    )


@click.command("check")
@click.option(
    "--full", is_flag=True, help="Run the whole suite. A branch on which that is red is not merged."
)
@json_option
def check_command(full: bool) -> None:
    """Check your worktree as it is, uncommitted files included. For a seat."""
    checked = call(requests.Check(full), replies.Checked)
    how = "Passed before, on the same files" if checked.reused else "Passed"
    show(checked, f"{how}: {'; '.join(checked.commands)[:300]}" if checked.commands else "No check is due.")


@click.command("done")
@click.argument("id", required=False)
@text_option("summary", "What you did.")
@click.option("--no-change", is_flag=True, help="Say that no new commit is needed.")
@json_option
def done_command(
    id: str | None, summary: str | None, summary_file: IO[bytes] | None, no_change: bool
) -> None:
    """Submit what you have committed, and get the next offer. For a seat.

    \b
    teamctl done --summary - <<'EOF'
    Added `export_csv`, with tests.
    EOF
    """
    _report(requests.Done(id, read_text(summary, summary_file) or "", no_change))


@click.command("block")
@click.argument("id", required=False)
@text_option("reason", "What stands in your way.")
@json_option
def block_command(id: str | None, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """Give up your task, and say why. Its item is parked for the lead. For a seat."""
    _report(requests.Block(required_text("reason", reason, reason_file), id))


@click.command("review")
@click.argument("verdict", type=click.Choice(get_args(requests.Verdict), case_sensitive=False))
@text_option("reason", "What must change, or why you object.")
@json_option
def review_command(verdict: requests.Verdict, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """End a test or a review with your verdict. For a seat."""
    _report(requests.Review(verdict, read_text(reason, reason_file) or ""))


def _report(request: requests.Request) -> None:
    if finished := spool.report(request):
        show(finished, finished.text())
    else:
        show(spool.SPOOLED, spool.NOTE)
