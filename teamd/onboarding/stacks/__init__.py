"""How each kind of project is set up and tested. A new kind is one function and one line in `STACKS`."""

import re

from teamd.onboarding.stacks import node, python, runners, toolchains
from teamd.onboarding.stacks.base import Stack

STACKS = (Stack(python.is_project, python.recipe), Stack(node.is_project, node.recipe), *toolchains.STACKS)

is_read = re.compile(
    "|".join([r"\.gitignore", python.READS, node.READS, runners.READS, toolchains.READS])
).fullmatch
"""Whether some stack needs the text of a file with this name."""
