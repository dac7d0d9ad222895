"""`teamctl mcp`. The SDK is slow to import and `teamctl --help` loads this module, so the server is apart."""

import gc

import click


@click.command("mcp")
def mcp_command() -> None:
    """Serve a seat's commands as MCP tools, on standard input and output.

    Register `teamctl mcp` as a stdio server with the seat's CLI. It never starts the daemon. Have the CLI
    pass TEAMD_TOKEN on: without it, a report cannot be spooled while the daemon is down.

    \b
    teamctl seat exec joe -- teamctl mcp
    """
    from teamctl.mcp_server import serve

    gc.freeze()  # What importing made lives as long as the server, so no collection need look at it.
    gc.enable()  # The entry point turns it off, which suits only a command that soon ends.
    serve()
