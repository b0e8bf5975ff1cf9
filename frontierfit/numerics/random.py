"""Random streams."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from frontierfit.errors import check_seed

T = TypeVar("T")


def generator_for(seed: Any) -> np.random.Generator:
    """A generator whose stream is not that of `default_rng(seed)`.

    Users often draw their regressors from that one, which the errors would then repeat.
    """
    check_seed(seed)
    generator = np.random.default_rng(seed)
    return generator.spawn(1)[0] if isinstance(seed, int | np.integer) else generator


def repeating(generator: np.random.Generator, draw: Callable[..., T]) -> Callable[..., T]:
    """`draw`, with the generator's same random numbers at every call."""
    state = generator.bit_generator.state

    def repeated(*arguments: Any) -> T:
        generator.bit_generator.state = state
        return draw(*arguments)

    return repeated
