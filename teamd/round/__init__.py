"""Starting a round, the steps of its close, and its report."""
