"""The team file: what it may say, and reading it."""

import re
from dataclasses import dataclass
from functools import cached_property

from teamd.config.settings import SETTINGS, Settings, read_paths, read_settings, read_switch
from teamd.config.yaml_source import Value, normal, read_yaml

TEAM_FILE = ".teamd/team.yaml"
MAX_SEATS = 1000

ROLES = ("builder", "tester", "reviewer", "lead", "integrator", "architect", "operator", "researcher")
ITEM_ROLES = tuple(role for role in ROLES if role not in ("lead", "reviewer"))
"""The roles that take items. A lead staffs and a reviewer judges; neither builds."""

HOSTS = ("tmux", "headless", "terminal")
HARNESS_LABS = {
    "claude": "anthropic",
    "codex": "openai",
    "gemini": "google",
    "opencode": None,
    "command": None,
    "manual": None,
}
MODEL_LABS = {
    r"claude|opus|sonnet|haiku": "anthropic",
    r"gpt|codex|\bo\d": "openai",
    r"gemini|gemma": "google",
    r"grok": "xai",
    r"deepseek": "deepseek",
    r"qwen": "alibaba",
    r"kimi": "moonshot",
    r"glm": "zhipu",
    r"mistral|codestral|devstral": "mistral",
    r"\bllama": "meta",
}

# A seat's name becomes a folder and part of a git ref.
_SEAT_NAME = re.compile(r"[^\W_][\w-]{0,39}")
_TOP_KEYS = (
    *("project", "trunk", "forge", "setup", "teardown", "copy", "env", "checks", "install", "version"),
    *("allow", "settings", "seats"),
)
_FORGES = ("auto", "none", "git", "github", "gitea", "forgejo")
_SEAT_KEYS = ("role", "harness", "lab", "model", "run", "host", "conversation", "permissions", "account")
_RESERVED_NAMES = ("owner", "operator", "teamd")


@dataclass(frozen=True)
class Command:
    run: str
    dir: str = "."
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class Seat:
    name: str
    role: str
    harness: str
    lab: str
    model: str | None = None
    run: str | None = None
    host: str | None = None
    """None leaves the choice to teamd."""
    keeps_conversation: bool = False
    bypass: bool = False
    """The owner has turned all of its CLI's permission checks off."""
    account: str = ""
    """Seats with the same account share a usage limit."""

    @property
    def manual(self) -> bool:
        return self.harness == "manual"


@dataclass(frozen=True)
class ForgeSettings:
    kind: str = "auto"
    """`none`, `git`, `github` or `gitea`. `auto` goes by the remote's address."""
    remote: str = "origin"
    url: str | None = None
    """The forge's own address, where the remote's does not give it."""
    token_env: str | None = None
    """The variable that holds the token, if not the usual one."""
    ci: bool = True


@dataclass(frozen=True)
class Versions:
    built: str
    running: str
    """Commands that print the version about to be installed, and the one that runs."""


@dataclass(frozen=True)
class Team:
    project: str
    trunk: str
    setup: tuple[Command, ...]
    full: tuple[Command, ...]
    light: tuple[Command, ...] | None
    """None for `auto`."""
    teardown: tuple[Command, ...]
    copy: tuple[str, ...]
    env: dict[str, str]
    forge: ForgeSettings
    versions: Versions | None
    install: tuple[Command, ...]
    allow: tuple[str, ...]
    settings: Settings
    reserved_settings: tuple[str, ...]
    """Settings that the file names and that this version does not act on."""
    seats: dict[str, Seat]

    @property
    def commands(self) -> list[str]:
        """Its own, which a seat may run unasked."""
        return list(
            dict.fromkeys(
                [*(each.run for each in (*self.setup, *(self.light or ()), *self.full)), *self.allow]
            )
        )

    @cached_property
    def launched(self) -> list[Seat]:
        return [seat for seat in self.seats.values() if not seat.manual]

    @property
    def lead(self) -> Seat | None:
        return next((seat for seat in self.seats.values() if seat.role == "lead"), None)


def parse_team(source: bytes) -> Team:
    top = read_yaml(source, TEAM_FILE, "bad-team-file").fields(_TOP_KEYS, required=["seats"])
    checks = top["checks"].fields(("full", "light")) if "checks" in top else {}
    given = top["settings"].fields(SETTINGS) if "settings" in top else {}
    full = _commands(checks.get("full"), "paths")
    light = _commands(checks.get("light"), "paths")
    return Team(
        project=top["project"].text() if "project" in top else "",
        trunk=_branch(top["trunk"]) if "trunk" in top else "main",
        setup=_commands(top.get("setup"), "paths"),
        teardown=_commands(top.get("teardown")),
        copy=tuple(read_paths(top["copy"])) if "copy" in top else (),
        env=_env(top["env"]) if "env" in top else {},
        forge=_forge(top["forge"]) if "forge" in top else ForgeSettings(),
        versions=_versions(top["version"]) if "version" in top else None,
        full=full,
        light=None if [command.run.lower() for command in light] in ([], ["auto"]) else light,
        install=_commands(top.get("install")),
        allow=tuple(each.text() for each in top["allow"].each()) if "allow" in top else (),
        settings=read_settings(given),
        reserved_settings=tuple(name for name in given if not SETTINGS[name].meaning),
        seats=_seats(top["seats"]),
    )


def lab_of(harness: str, model: str | None) -> str | None:
    """The company behind a seat's model, where that can be known."""
    for pattern, lab in MODEL_LABS.items():
        if model and re.search(pattern, model.lower()):
            return lab
    return HARNESS_LABS[harness]


def _env(value: Value) -> dict[str, str]:
    for name, each in value.named().items():
        if not re.fullmatch(r"(?!TEAMD_)[A-Za-z_][A-Za-z0-9_]*", name):
            each.fail("a variable's name is letters, digits and '_', and does not start with TEAMD_.")
    return {name: "" if each.is_empty else each.text() for name, each in value.named().items()}


def _forge(value: Value) -> ForgeSettings:
    fields = (
        value.fields(("kind", "remote", "url", "token-env", "ci")) if value.is_mapping else {"kind": value}
    )
    text = {key: each.text() for key, each in fields.items()}
    if text.get("remote", "").startswith("-"):
        fields["remote"].fail("that cannot be a remote's name.")
    kind = fields["kind"].choice(_FORGES) if "kind" in fields else "auto"
    ci = read_switch(fields["ci"]) if "ci" in fields else True
    return ForgeSettings(
        kind.replace("forgejo", "gitea"),
        text.get("remote", "origin"),
        text.get("url"),
        text.get("token-env"),
        ci,
    )


def _versions(value: Value) -> Versions:
    fields = value.fields(("built", "running"), required=("built", "running"))
    return Versions(fields["built"].text(), fields["running"].text())


def _branch(value: Value) -> str:
    name = value.text()
    if re.search(r"^-|^teamd/|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{", name):
        value.fail(f"{name!r} cannot be the trunk's branch name.")
    return name


def _commands(value: Value | None, *extra_keys: str) -> tuple[Command, ...]:
    commands = []
    for each in value.each() if value else ():
        if not each.is_mapping:
            commands.append(Command(each.text()))
            continue
        fields = each.fields(("run", "dir", *extra_keys), required=["run"])
        folders = read_paths(fields["dir"]) if "dir" in fields else ["."]
        if len(folders) != 1:
            fields["dir"].fail("name one folder.")
        paths = read_paths(fields["paths"]) if "paths" in fields else []
        commands.append(Command(fields["run"].text(), folders[0], tuple(paths)))
    return tuple(commands)


def _seats(value: Value) -> dict[str, Seat]:
    named = value.named()
    if not 0 < len(named) <= MAX_SEATS:
        value.fail(f"a team has from 1 to {MAX_SEATS} seats.")
    taken = set(_RESERVED_NAMES)
    for name, each in named.items():
        if not _SEAT_NAME.fullmatch(name):
            each.fail("a seat's name is up to 40 letters, digits, '-' and '_'.")
        if name.lower() in taken:
            each.fail(f"the name {name!r} is reserved, or is another seat's in a different letter case.")
        taken.add(name.lower())
    return {name: _seat(name, each) for name, each in named.items()}


def _seat(name: str, value: Value) -> Seat:
    fields = value.fields(_SEAT_KEYS, required=("role", "harness"))
    role = fields["role"].choice(ROLES)
    harness = fields["harness"].choice(HARNESS_LABS)
    model = fields["model"].text() if "model" in fields else None
    if harness == "command" and "run" not in fields:
        value.fail("'run' is missing: the command harness needs a command.")
    if harness != "command" and "run" in fields:
        fields["run"].fail("only the command harness takes 'run'.")
    lab = normal(fields["lab"].text()) if "lab" in fields else lab_of(harness, model)
    if lab is None:
        value.fail("'lab' is missing: name the company behind this seat's model, as in 'lab: acme'.")

    def chosen(key: str, *choices: str) -> str | None:
        return fields[key].choice(choices) if key in fields else None

    host = chosen("host", *HOSTS)
    if host and (harness == "manual" or (harness, host) == ("command", "terminal")):
        fields["host"].fail(
            "a seat that you run yourself, through `teamctl seat exec`, is `harness: manual`."
        )
    provider = model.partition("/")[0] if model and harness == "opencode" else ""
    default_account = f"{name}'s own" if harness in ("command", "manual") else f"{harness} {provider}".strip()
    return Seat(
        name,
        role,
        harness,
        lab,
        model,
        run=fields["run"].text() if "run" in fields else None,
        host=host,
        keeps_conversation=chosen("conversation", "per-item", "keep") == "keep",
        bypass=chosen("permissions", "ask", "bypass") == "bypass",
        account=fields["account"].text() if "account" in fields else default_account,
    )
