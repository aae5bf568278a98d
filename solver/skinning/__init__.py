"""Skinning decomposition: bones and skin weights that reproduce moving points."""
