"""The command line: it parses, asks the daemon and renders. It holds no rules."""
