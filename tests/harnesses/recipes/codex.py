"""Codex, offline."""

from teamd.seats.harnesses.toml import toml
from tests.harnesses.apis import Failure, Shell
from tests.harnesses.recipes import KEY, write

# The sandbox runs any command unasked, but for a forced removal.
DIALOG = Shell("rm -f ~/touched; touch ~/touched")
USAGE_LIMIT = Failure(
    429,
    "The usage limit has been reached",
    {"type": "usage_limit_reached", "code": None, "resets_at": 4102444800},
)
INTERRUPT = ("Escape",)
CLEAR_DRAFT = ("C-u",)


def environment(home, url):
    write(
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


def trust(home, repository):
    with (home / ".codex" / "config.toml").open("a") as config:
        config.write(f'\n[projects.{toml(str(repository))}]\ntrust_level = "trusted"\n')
        config.write("\n[tui]\nscreen_reader_detection_done = true\n")
