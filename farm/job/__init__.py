"""The job file: from YAML text to validated settings."""
