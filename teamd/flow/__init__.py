"""State graphs, their guards and their effects. Nothing here knows of git."""
