"""What the daemon and its clients share: messages, framing, and where to find each other."""

VERSION = 1
"""The protocol's version. Adding a request or an optional field does not change it."""
