"""The largest design that is built. Anything larger is refused before it is allocated."""

MAX_COLUMNS = 2_000
MAX_CELLS = 250_000_000  # 2 GB of float64
