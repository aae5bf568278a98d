"""Triangle-mesh geometry in plain numpy."""
