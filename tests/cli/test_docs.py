import re
import runpy
from pathlib import Path

from teamd.config.team import parse_team

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_reference_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs/generate.py"))
    assert generator["PAGE"].read_text() == generator["reference"](), "run: make docs"


def test_the_team_files_in_the_docs_are_valid():
    examples = [
        block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    seats = "seats: {ann: {role: builder, harness: claude}}"
    whole = [
        block if "seats:" in block else block + seats
        for block in examples
        if not block.startswith("working:")
    ]
    teams = [parse_team(block.encode()) for block in whole]
    assert teams and all(team.seats for team in teams)


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / link for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []
