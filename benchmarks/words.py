"""How much of a dispatch is teamd's own words, from the prompts of a real round."""

import subprocess
from contextlib import suppress

from benchmarks.timing import row
from teamd.config.team import parse_team
from teamd.demo.scratch import scratch_project
from teamd.staffing.roles import standing_rules

LIMIT = 1000
TITLE, BODY, CHECK = "Add CSV export", "One row an order.", "test ! -e broken"

_BOT = """
cat > "$TEAMD_HOME/prompt-$TEAMD_TURN-$TEAMD_SEAT"
case $TEAMD_TURN in
build) teamctl ack --eta 1; touch broken; git add -A; git commit -qm Build; teamctl done;;
fix) git mv broken fine-$TEAMD_ITEM; git commit -qm Mend; teamctl done;;
docs) teamctl done --no-change;;
*) teamctl review accept;;
esac
"""
_TEAM = f"""
checks: {{full: {CHECK}}}
settings: {{docs-paths: [docs]}}
seats:
  ann: {{role: builder, harness: command, run: sh bot.sh, lab: a}}
  tess: {{role: tester, harness: command, run: sh bot.sh, lab: b}}
  rae: {{role: reviewer, harness: command, run: sh bot.sh, lab: b}}
"""


def measure() -> None:
    print("teamd's own words in a dispatch")
    seats = parse_team(_TEAM.encode()).seats
    with scratch_project(_TEAM, {"bot.sh": _BOT}) as scratch:
        scratch.teamctl("item", "add", TITLE, "--body", BODY)
        scratch.teamctl("item", "add", TITLE, "--body", BODY, "--after", "1")
        scratch.teamctl("round", "start")
        scratch.teamctl("round", "wait")
        with suppress(subprocess.CalledProcessError):  # It exits 3, at the merge gate.
            scratch.teamctl("round", "close")
        prompts = sorted(scratch.home.glob("prompt-*"))
        assert len(prompts) == 5, prompts
        for file in prompts:
            _, turn, seat = file.name.split("-")
            own = file.read_text()
            for quoted in (TITLE, BODY, CHECK, str(scratch.folder)):
                own = own.replace(quoted, "")
            role = len(standing_rules(seats[seat]))
            row(f"{turn} (beside a standing role of {role})", f"{len(own)} chars", len(own) / LIMIT, 1)
