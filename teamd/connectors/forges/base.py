"""What teamd needs from a forge. Pushing and fetching are git's own; this is what git cannot do.

Every method may raise `Unavailable`, which is worth trying again, or any other `Refusal`, which is not.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal, NamedTuple

from teamd.config.team import ForgeSettings
from teamproto.errors import Refusal


class Unavailable(Refusal):
    """The forge is down, or is limiting our rate."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__("forge-unavailable", cause, "Try again later: teamctl round close")
        self.retry_after = retry_after


class Pull(NamedTuple):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    merged_as: str = ""
    """The commit on the trunk, once merged."""
    changes_requested: str = ""
    """Who asks for what, inline comments included, in standing reviews of `head` itself."""


class Ci(NamedTuple):
    state: Literal["silent", "pending", "passed", "failed"]
    """`silent` until anything has reported on the commit."""
    detail: str = ""
    """What is pending; or what failed, with its own words and its address."""


class Forge(ABC):
    """Has pull requests. `remote_url` is the git remote's; `environment` holds the login."""

    def __init__(self, settings: ForgeSettings, remote_url: str, environment: Mapping[str, str]) -> None:
        self.settings = settings
        self.remote_url = remote_url
        self.environment = environment

    @abstractmethod
    async def find_pull(self, branch: str, trunk: str) -> Pull | None:
        """The latest pull request from this repository's `branch`, in any state."""

    @abstractmethod
    async def open_pull(self, branch: str, trunk: str, title: str, body: str) -> Pull: ...

    @abstractmethod
    async def read_pull(self, number: int) -> Pull: ...

    @abstractmethod
    async def close_pull(self, number: int) -> None: ...

    @abstractmethod
    async def read_ci(self, commit: str) -> Ci: ...

    @abstractmethod
    async def merge(self, number: int, head: str, method: str, title: str, body: str) -> str | None:
        """Merge it only if it is still at `head`. `method` is `merge-commit`, `squash` or `rebase`.

        Returns None once merged, and otherwise what the trunk's protection waits for: an approval, a
        required check, an up-to-date branch. It never bypasses that protection, even for an administrator.
        """
