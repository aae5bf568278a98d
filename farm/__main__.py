"""`python -m farm` is the `drapefarm` command."""

from farm.cli import main

main()
