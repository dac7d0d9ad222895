"""OpenCode, offline."""

import json

from tests.harnesses.apis import Failure, Shell
from tests.harnesses.recipes import KEY, write

DIALOG = Shell("touch ~/touched")
USAGE_LIMIT = Failure(429, "You have reached your usage limit.")
INTERRUPT = ("Escape", "Escape")
CLEAR_DRAFT = ("C-u",)


def environment(home, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "{env:SCRIPTED_KEY}"},
        "models": {"default": {}, "other": {}},
    }
    config = {
        "$schema": "https://opencode.ai/config.json",  # Or OpenCode adds it to the file.
        "model": "scripted/default",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": provider},
    }
    write(home / ".config" / "opencode" / "opencode.json", json.dumps(config))
    features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
    disabled = {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}
    # OpenCode installs its plugin library from npm when it starts.
    return {**disabled, "SCRIPTED_KEY": KEY, "npm_config_offline": "true"}


def trust(home, repository):
    """OpenCode asks no such question."""
