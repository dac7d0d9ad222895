"""A project that is installed as editable from the owner's checkout.

Its checks would import the owner's files, whichever worktree they ran in, and pass on code that was never
run. So the same folders of the worktree go ahead of those on Python's path.
"""

import os
import re
import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

_MAPPED = re.compile(r"'([\w.]+)': '([^']+)'")


def python_path(environment: Mapping[str, str], checkout: Path, worktree: Path) -> dict[str, str]:
    """`PYTHONPATH`, where it is needed."""
    search = environment.get("PATH", os.defpath)
    programs = {
        found for name in ("python", "python3", "pytest") if (found := shutil.which(name, path=search))
    }
    sites = [
        site
        for program in sorted(programs)
        for site in Path(program).parent.parent.glob("lib/python*/site-packages")
    ]
    inherited = [Path(each) for each in environment.get("PYTHONPATH", "").split(os.pathsep) if each]
    roots = [*inherited, *(root for site in sites for root in _roots(site, site.stat().st_mtime_ns))]
    ours = [worktree / root.relative_to(checkout) for root in roots if root.is_relative_to(checkout)]
    return {"PYTHONPATH": os.pathsep.join(map(str, dict.fromkeys([*ours, *inherited])))} if ours else {}


@lru_cache(maxsize=32)
def _roots(site: Path, _changed_at: int) -> list[Path]:
    """What `.pth` files add to the path, and the folders above the packages that setuptools' finders map."""
    lines = [line for file in site.glob("*.pth") for line in file.read_text(errors="replace").splitlines()]
    roots = [Path(line.strip()) for line in lines if line.startswith("/")]
    for finder in site.glob("__editable__*finder.py"):
        mapped = _MAPPED.findall(finder.read_text(errors="replace"))
        roots += [Path(path).parent for name, path in mapped if "." not in name]
    return [root.resolve() for root in roots]
