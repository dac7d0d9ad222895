"""Task runners: a `test` or `check` target, for a project that no stack knows how to test."""

import re

from teamd.onboarding.tree import Folder

# Each program's files, and how a line that defines a target begins. `:=` assigns a variable.
RUNNERS = {
    "make": (("GNUmakefile", "makefile", "Makefile"), r"^(?:[\w.-]+ +)*{}(?: +[\w.-]+)* *:(?!:*=)"),
    "just": (("justfile", "Justfile", ".justfile"), r"^@?{}(?: +(?:\*\S+|\S+=\S+))* *:(?!=)"),
}
TARGETS = ("test", "tests", "check")
READS = "|".join(re.escape(name) for names, _ in RUNNERS.values() for name in names)


def test_target(folder: Folder) -> str | None:
    """The command that runs the folder's test target."""
    for target in TARGETS:
        for program, (names, definition) in RUNNERS.items():
            if re.search(definition.format(target), folder.text(*names), re.MULTILINE):
                return f"{program} {target}"
    return None
