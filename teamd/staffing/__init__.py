"""Roles, and which seat may judge whose work."""
