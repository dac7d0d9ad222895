"""Gemini CLI, offline."""

import json

from tests.harnesses.apis import Failure, Shell
from tests.harnesses.recipes import KEY, write

DIALOG = Shell("touch ~/touched")
USAGE_LIMIT = Failure(
    429,
    "You exceeded your current quota.",
    {
        "status": "RESOURCE_EXHAUSTED",
        "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7200s"}],
    },
)
INTERRUPT = ("Escape",)
CLEAR_DRAFT = ("C-u",)


def environment(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": False},
        # With no model named, Gemini first asks a model which one to use.
        "model": {"name": "gemini-2.5-flash"},
    }
    write(home / ".gemini" / "settings.json", json.dumps(settings))
    return {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": KEY,
        "GEMINI_TELEMETRY_ENABLED": "false",
        # Without a key, Google's library would ask the cloud's metadata address for credentials.
        "METADATA_SERVER_DETECTION": "none",
    }


def trust(home, repository):
    write(home / ".gemini" / "trustedFolders.json", json.dumps({str(repository): "TRUST_FOLDER"}))
