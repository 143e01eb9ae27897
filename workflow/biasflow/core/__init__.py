"""Errors, hashes, messages and settings: what every other layer uses."""
