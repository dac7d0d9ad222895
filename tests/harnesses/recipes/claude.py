"""Claude Code, offline."""

import json

from tests.harnesses.apis import Failure, Shell
from tests.harnesses.recipes import KEY, write

DIALOG = Shell("touch ~/touched")
USAGE_LIMIT = Failure(429, "You have reached your usage limit.")
INTERRUPT = ("Escape",)
CLEAR_DRAFT = ("C-u",)


def environment(home, url):
    state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY], "rejected": []}}
    write(home / ".claude.json", json.dumps(state))
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }


def trust(home, repository):
    path = home / ".claude.json"
    projects = {str(repository): {"hasTrustDialogAccepted": True}}
    write(path, json.dumps(json.loads(path.read_text()) | {"projects": projects}))
