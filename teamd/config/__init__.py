"""Projects, the team file, settings and the agreement."""
