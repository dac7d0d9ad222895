"""Decisions that belong to the owner."""
