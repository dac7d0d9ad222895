"""Services outside the machine."""
