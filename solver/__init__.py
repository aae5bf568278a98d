"""Cloth, body volume and collision: arrays in, arrays out."""
