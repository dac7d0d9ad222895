"""SQLite: transactions, the event log and timers."""
