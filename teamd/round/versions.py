"""Which of two versions is the later, under SemVer or PEP 440.

Some spellings are valid in both and mean opposite things: `1.0.0-1` comes before `1.0.0` in SemVer and after
it in PEP 440. Python's tools print the normal form, which has no hyphen, so a pair that is valid SemVer is
read as SemVer. Where the spelling does not settle it, nothing is guessed.
"""

import re
from typing import TypeVar

import semver
from packaging.version import InvalidVersion, Version

from teamproto.errors import Refusal

_Ordered = TypeVar("_Ordered", Version, semver.Version)

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_DOTTED = r"(?:\d+!)?\d+\.\d[0-9a-z]*(?:(?:[.+_]|-+)[0-9a-z]+)*"
# From the surest to the least sure. A warning's `lib/python3.12/` is never the version.
_VERSIONS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?<![\w.!])v?({_DOTTED})(?![\w.+-]*/)",
        rf"\bversion:? [a-z]+({_DOTTED})",
        r"(?:\bversion:? v?|\bv|^\s*(?:\S+ )?)(\d+)\s*$",
    )
]
_ASIDE = re.compile(r"warn(ing)?\b|\bnotice\b|\bdeprecated\b", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"v?[\d.]+-\d+(\+.*)?")
# Far longer than any version, and short enough that int() takes every number in it.
_LONGEST = 256


def version_in(output: str) -> str | None:
    """The version in what a command such as `tool --version` printed."""
    lines = [line[:_LONGEST] for line in _COLOUR.sub("", output).splitlines() if not _ASIDE.search(line)]
    return next((found[1] for form in _VERSIONS for line in lines if (found := form.search(line))), None)


def compare(built: str, running: str) -> int:
    """1 if `built` is the later, -1 if it is the earlier, 0 if they rank the same."""
    order = _order(built.strip(), running.strip()) if max(len(built), len(running)) <= _LONGEST else None
    if order is None:
        raise Refusal(
            "versions-unordered",
            f"It is not clear which of {built[:_LONGEST]!r} and {running[:_LONGEST]!r} is the later version.",
            "Spell both as SemVer (1.2.0-rc.1), or both as PEP 440 (1.2.0rc1).",
        )
    return order


def _order(one: str, other: str) -> int | None:
    if one and one == other:
        return 0
    semver_one, semver_other, pep_one, pep_other = _semver(one), _semver(other), _pep440(one), _pep440(other)
    if semver_one and semver_other:
        order = _sign(semver_one, semver_other)
        if pep_one and pep_other and pep_one.is_prerelease and pep_other.is_prerelease:
            # SemVer puts rc10 before rc9, which may not be what their author meant.
            return None if order * _sign(pep_one, pep_other) < 0 else order
        return order
    if pep_one and pep_other and not any(_BARE_NUMBER.fullmatch(text) for text in (one, other)):
        return _sign(pep_one, pep_other)
    if (semver_one or pep_one) and (semver_other or pep_other):
        return _sign(_release(one, pep_one), _release(other, pep_other)) or None
    return None


def _sign(one: _Ordered, other: _Ordered) -> int:
    return (one > other) - (one < other)


def _semver(text: str) -> semver.Version | None:
    try:
        version = semver.Version.parse(text.removeprefix("v"), optional_minor_and_patch=True)
    except ValueError:
        return None
    return None if re.fullmatch(r"post\.?\d*", version.prerelease or "") else version


def _pep440(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def _release(text: str, parsed: Version | None) -> Version:
    """The numbers before any suffix, on which the two schemes agree."""
    return Version(parsed.base_version if parsed else re.split("[-+]", text)[0])
