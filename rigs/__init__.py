"""What a sim is made from and into."""
