"""Turning the team's commands into rules."""

import json
import re
import tomllib

import pytest

from teamd.seats.harnesses.allowed import OUTSIDE_REDIRECTION, simple_commands
from teamd.seats.harnesses.toml import toml


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("pytest -q", ["pytest -q"]),
        ("a && b || c; d | e\nf &", ["a", "b", "c", "d", "e", "f"]),
        ("""a 'b && c' "d \\" ; e" f\\;""", ["""a 'b && c' "d \\" ; e" f\\;"""]),
        ("(cd web && CI=1 npm test)", ["cd web", "CI=1 npm test"]),
        ("make -j$(nproc) > log 2>&1 && a 'b > c'", ["make -j$(nproc)", "a 'b > c'"]),
        (" ; ", []),
    ],
)
def test_command_is_split_where_the_shell_splits_it(line, parts):
    assert simple_commands(line) == parts


@pytest.mark.parametrize(
    ("command", "outside"),
    [
        ("echo a > /home/ann/file", True),
        ('git status\necho a >>"$HOME/file"', True),
        ("cat <<'EOF' > ../file\ntext\nEOF", True),
        ("check 2>~/log", True),
        ("check > log 2>/dev/null", False),
        ("check > /tmp/log 2>&1", False),
        ("git commit -m 'Move a -> /api'", False),
        ("teamctl done - <<'EOF'\nIt ran a > /etc/b\nEOF", False),
    ],
)
def test_redirection_out_of_the_worktree_is_recognised(command, outside):
    assert bool(re.match(f'"{OUTSIDE_REDIRECTION}', json.dumps(command))) == outside


def test_any_text_stays_text_in_toml():
    text = "a.b \"c\" 'd' \\ \n\t\x00\x7f é 🙂 ''' # ]}"
    value = {text: [text, {"yes": True, "number": 0}]}
    assert tomllib.loads(f"value = {toml(value)}") == {"value": value}
