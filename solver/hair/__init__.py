"""Hair: guides as rods or as fast chains, what they touch, and what rides on them."""
