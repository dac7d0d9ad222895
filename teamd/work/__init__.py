"""Items, tasks, dispatch and messages."""
