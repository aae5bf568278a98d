"""The body volume: a body that gives way where its animation overlaps itself."""
