"""`python -m kinetics_registry` is the `kinetics` program."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
