"""The pages that show a folder of results, served or written out as files."""
