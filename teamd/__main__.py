"""The `teamd` entry point."""

import os
import sys
from pathlib import Path

import click
import msgspec

from teamproto import places
from teamproto.errors import Refusal


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="teamd", message="%(version)s")
@click.option("--detach", is_flag=True, help="Go into the background, and close standard output when ready.")
def main(detach: bool) -> None:
    """Run the daemon, in the foreground. It logs to standard error, and stops on SIGTERM.

    teamctl starts it on demand. TEAMD_HOME chooses its state folder.
    """
    if detach and os.fork():
        os._exit(0)  # The daemon must not descend from its starter, which may go on to become a seat.

    import structlog
    import trio

    from teamd.server import daemon

    structlog.configure(
        processors=[
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )

    def ready() -> None:
        if detach:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    try:
        trio.run(daemon.run, Path(places.home()), ready)
    except (Refusal, OSError) as error:
        refusal = (
            error if isinstance(error, Refusal) else Refusal("cannot-start", str(error), "Check TEAMD_HOME.")
        )
        if detach:
            click.echo(msgspec.json.encode(refusal.problem))
        else:
            click.echo(f"teamd: {refusal} [{refusal.problem.code}]\n  {refusal.problem.fix}", err=True)
        sys.exit(1)


if __name__ == "__main__":
    main(prog_name="teamd")
