"""`teamctl init` and `teamctl prove`: writing a first team file, and trying it. Neither needs the daemon."""
