"""Random streams."""

from typing import Any

import numpy as np

from frontierfit.errors import check_seed


def generator_for(seed: Any) -> np.random.Generator:
    """A generator whose stream is not that of `default_rng(seed)`.

    Users often draw their regressors from that one, which the errors would then repeat.
    """
    check_seed(seed)
    generator = np.random.default_rng(seed)
    return generator.spawn(1)[0] if isinstance(seed, int | np.integer) else generator
