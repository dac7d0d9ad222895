"""Lengths of time as people write them."""

import re

_UNITS = {
    name: seconds
    for names, seconds in (
        ("ms", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
    )
    for name in names.split()
}
_PART = r"(\d{1,9}(?:\.\d{1,9})?)\s*([a-z]+)\s*"


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `2 min` or `1h30m`. A bare number other than 0 is ambiguous, and refused."""
    spelled = text.strip().lower()
    if spelled == "0":
        return 0.0
    if re.fullmatch(f"(?:{_PART})+", spelled):
        parts = re.findall(_PART, spelled)
        if all(unit in _UNITS for _, unit in parts):
            return float(sum(float(number) * _UNITS[unit] for number, unit in parts))
    raise ValueError(f"{text!r} is not a length of time; write a number and a unit, as in 90s, 2m or 1h30m")


def format_duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
