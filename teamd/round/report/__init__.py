"""Round and daily reports.

`gather` reads the store and the event log into one `model.Report`. `outline` puts that into words, as
sections, and `formats` lays those out, so that no format can say what another does not.
"""

from teamd.round.report import daily, filing

__all__ = ["daily", "filing"]
