"""The repository that `init` and `prove` are run in."""

from collections.abc import Mapping

from teamd.config.environment import inheritable
from teamd.config.repository import find_checkout
from teamd.integration.git import Git


async def open_checkout(folder: str, environment: Mapping[str, str]) -> Git:
    """git at the top of the checkout that holds `folder`, with the environment that commands inherit."""
    git = Git(find_checkout(folder).root, inheritable(environment))
    await git.check_usable()
    return git
