"""`make bench`. Each figure is a ratio to a floor that is timed in the same run, in alternation."""
