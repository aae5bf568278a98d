"""What the stability checks measure, a frame at a time. Each gives a number for every vertex or edge."""
