"""`python -m frontierfit`."""

import sys

from frontierfit.cli import main

if __name__ == "__main__":
    sys.exit(main())
