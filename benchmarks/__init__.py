"""Speed and memory, as ratios within one run, on the demo's assets. `scripts/benchmark` runs them."""
