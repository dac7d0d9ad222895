import pytest

from teamd.config.team import Command, parse_team
from teamproto.errors import Refusal

CLEAN = """\
project: shop
trunk: main
setup: make deps
checks:
  full: pytest -q
  light: auto
settings:
  ack-timeout: 90s
seats:
  ann: {role: builder, harness: claude}
  bob: {role: builder, harness: command, run: ./bot.sh, lab: acme}
  rae: {role: reviewer, harness: codex}
"""


def test_a_team_file_is_read_with_its_defaults():
    team = parse_team(CLEAN.encode())
    assert (team.light, team.full) == (None, (Command("pytest -q"),))
    assert (team.settings["ack_timeout"], team.settings["max_attempts"]) == (90, 3)
    assert [seat.lab for seat in team.seats.values()] == ["anthropic", "acme", "openai"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        f"# Our team\n\n---\n{CLEAN}\n\n".encode(),
        CLEAN.replace("ack-timeout: 90s", "Ack_Timeout: 1m 30s").encode(),
        CLEAN.replace("role: builder", "Role: Builder").replace("acme", "ACME").encode(),
        CLEAN.replace("ann: {", "ann: &a {").replace("bob: {role: builder,", "bob: {<<: *a,").encode(),
        f"{CLEAN}install:\n".encode(),
        CLEAN.replace("make deps", ">\n  make\n  deps").encode(),
    ],
)
def test_it_reads_the_same_however_it_was_saved_or_typed(saved):
    assert parse_team(saved) == parse_team(CLEAN.encode())


def test_scalars_stay_as_they_were_typed():
    team = parse_team(CLEAN.replace("main", "1.10").replace("pytest -q", "true").encode())
    assert (team.trunk, team.full[0].run) == ("1.10", "true")


def test_a_lab_follows_the_model_and_not_the_tool():
    source = "seats: {a: {role: builder, harness: opencode, model: openrouter/claude-sonnet}}"
    assert parse_team(source.encode()).seats["a"].lab == "anthropic"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("checks:", "chekcs:", "line 4: chekcs: unknown key. Did you mean 'checks'?"),
        (
            "ack-timeout",
            "ack-timout",
            "line 8: settings.ack-timout: unknown key. Did you mean 'ack-timeout'?",
        ),
        ("claude", "cluade", "line 10: seats.ann.harness: unknown value 'cluade'. Did you mean 'claude'?"),
        ("90s", "90", "line 8: settings.ack-timeout: '90' is not a length of time"),
        ("90s", "0s", "line 8: settings.ack-timeout: must be longer than zero"),
        (", lab: acme", "", "line 11: seats.bob: 'lab' is missing"),
        ("run: ./bot.sh, ", "", "line 11: seats.bob: 'run' is missing"),
        ("rae:", "ann:", "line 12: seats.ann: this key is also on line 10"),
        ("rae:", "../x:", "line 12: seats.../x: a seat's name is"),
        ("rae:", "Owner:", "line 12: seats.Owner: the name 'Owner' is reserved"),
        ("trunk: main", "trunk: --force", "line 2: trunk: '--force' cannot be"),
        ("  full", "\tfull", "line 5: not valid YAML"),
        ("full: pytest -q", "full: {run: x, dir: ../up}", "line 5: checks.full.dir: '../up' is outside"),
        (
            "ack-timeout: 90s",
            "round-close-sequence: [freeze, suite]",
            "line 8: settings.round-close-sequence: steps may be added",
        ),
        ("make deps", "&a [*a]", "line 3: *a refers to itself"),
        ("make deps", "[" * 5000, "line 3: nested more than 32 levels"),
        ("shop", "x" * 300_000, "over the limit of 256 KiB"),
        (CLEAN, "# nothing\n", "the file is empty"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_file_is_refused_with_its_line_key_and_nearest_name(old, new, complaint):
    with pytest.raises(Refusal) as refusal:
        parse_team(CLEAN.replace(old, new).encode())
    assert complaint in str(refusal.value)


def test_another_encoding_is_named():
    with pytest.raises(Refusal, match="line 3: not UTF-8"):
        parse_team(CLEAN.replace("deps", "dépendances").encode("cp1252"))


def test_an_alias_bomb_is_refused():
    levels = "".join(f"  - &m{n + 1} {{<<: [{', '.join([f'*m{n}'] * 9)}]}}\n" for n in range(12))
    with pytest.raises(Refusal, match="expands to more than"):
        parse_team(f"allow:\n  - &m0 {{full: x}}\n{levels}checks: *m12\nseats: {{a: x}}".encode())
