"""Running the real agent CLIs with no account, against the scripted model only."""

import os
import shutil
from pathlib import Path

from tests.harnesses.recipes import KEY, claude, codex, gemini, opencode, write

__all__ = ["BIN", "KEY", "RECIPES", "environment"]

BIN = Path(__file__).parents[2] / ".harnesses" / "node_modules" / ".bin"
RECIPES = {"claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode}


def environment(home, url, *clis):
    """The whole environment in which these CLIs talk to the model at `url`. Add nothing of your own to it.

    `home` is a scratch folder. It is created, and gets what a logged-in user's configuration would hold.
    """
    home.mkdir(parents=True, exist_ok=True)
    (home / "tmp").mkdir(exist_ok=True)
    write(home / ".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    tools = [str(Path(found).parent) for tool in ("node", "git") if (found := shutil.which(tool))]
    variables = {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": os.pathsep.join(dict.fromkeys([str(BIN), *tools, "/usr/bin", "/bin"])),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        # With no key, cloud SDKs look for credentials at the machine's metadata address.
        "METADATA_SERVER_DETECTION": "none",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for cli in clis:
        assert (BIN / cli).exists(), f"{cli} is not installed. Run `make test-harnesses`."
        variables |= RECIPES[cli].environment(home, url)
    return variables
