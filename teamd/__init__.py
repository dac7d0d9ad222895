"""The daemon. docs/architecture.md maps its packages."""
