"""Commands that the daemon starts, can find again after a restart, and can stop."""
