"""The environment that seats, checks and git inherit."""

from collections.abc import Mapping

# These name the caller's own repository, seat or agent session, and would mislead a child.
_CALLERS_OWN = frozenset(
    {
        *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE"),
        *("TEAMD_SEAT", "TEAMD_TOKEN", "TEAMD_TURN", "TEAMD_ITEM", "TEAMD_CHECK"),
        *(
            "CLAUDECODE",
            "CLAUDE_PID",
            "CLAUDE_PROJECT_DIR",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_ENTRYPOINT",
        ),
        *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"),
        *("PWD", "OLDPWD", "TMUX", "TMUX_PANE", "COLUMNS", "LINES"),
    }
)


def inheritable(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _CALLERS_OWN}
