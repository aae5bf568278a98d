"""Crowds: who is in one, what they wear, and the stage that puts them together."""
