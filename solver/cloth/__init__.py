"""Implicit cloth."""
