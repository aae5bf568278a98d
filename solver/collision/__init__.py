"""Finding what is near, what crosses and what is inside, eight triangles at a time."""
