"""The sparse linear system of an implicit step, and its solver."""
