"""The film stage: a shot's stored sims, played back through its camera into an MP4."""
