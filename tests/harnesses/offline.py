"""Running the real agent CLIs with no account, against the scripted model only."""

import json
import os
import shutil
from pathlib import Path

BIN = Path(__file__).parents[2] / ".harnesses" / "node_modules" / ".bin"
KEY = "made-up-key"


def environment(home, url, *clis):
    """The whole environment in which these CLIs talk to the model at `url`. Add nothing of your own to it.

    `home` is a scratch folder. It is created, and gets what a logged-in user's configuration would hold.
    """
    home.mkdir(parents=True, exist_ok=True)
    (home / "tmp").mkdir(exist_ok=True)
    _write(home / ".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    tools = [str(Path(found).parent) for tool in ("node", "git") if (found := shutil.which(tool))]
    variables = {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": os.pathsep.join(dict.fromkeys([str(BIN), *tools, "/usr/bin", "/bin"])),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
    }
    for cli in clis:
        assert (BIN / cli).exists(), f"{cli} is not installed. Run `make test-harnesses`."
        variables |= _RECIPES[cli](home, url)
    return variables


def _claude(home, url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }


def _codex(home, url):
    _write(
        home / ".codex" / "config.toml",
        f"""\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{plugins = false, apps = false, daemon_updates = false}}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
""",
    )
    return {"SCRIPTED_KEY": KEY}


def _gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": False},
        # With no model named, Gemini first asks a model which one to use.
        "model": {"name": "gemini-2.5-flash"},
    }
    _write(home / ".gemini" / "settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_TELEMETRY_ENABLED": "false"}


def _opencode(home, url):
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
    _write(home / ".config" / "opencode" / "opencode.json", json.dumps(config))
    features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
    disabled = {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}
    # OpenCode installs its plugin library from npm when it starts.
    return {**disabled, "SCRIPTED_KEY": KEY, "npm_config_offline": "true"}


_RECIPES = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
