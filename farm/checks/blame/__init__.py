"""Faults of a sim's inputs, as remarks. The experiments that prove a cause are in `farm.sim.blame`."""
