"""Quadrature, interpolation and maximisation. Nothing here knows any economics."""

import numpy as np

# Until a large block has been freed, glibc hands freed memory back to the system (see mallopt),
# and each evaluation of a likelihood pays to map its arrays again: a third of some fits' time.
np.empty(2**21)
