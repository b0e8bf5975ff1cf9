"""Long work, through joblib and under a progress bar."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from frontierfit.errors import check_count, check_kind
from frontierfit.progress import bar, watching

T = TypeVar("T")
#: Each worker gets this many batches, so that the bar moves and the load evens out.
_BATCHES = 25


def run(task: Callable[[Any], T], items: Sequence[Any], n_jobs: int | None, label: str) -> list[T]:
    """`task` on each item, in order. The bar shows only in a terminal or a notebook."""
    import joblib  # slow to import

    count = min(len(items), _BATCHES * max(joblib.effective_n_jobs(n_jobs), 1))
    batches = [
        [items[place] for place in part] for part in np.array_split(np.arange(len(items)), count)
    ]
    done: list[T] = []
    with watching(None), bar(label, total=len(items)) as shown:
        streams = joblib.parallel.get_active_backend()[0].supports_return_generator
        parallel = joblib.Parallel(n_jobs=n_jobs, return_as="generator" if streams else "list")
        for results in parallel(joblib.delayed(_each)(task, batch) for batch in batches):
            done += results
            shown.update(len(results))
    return done


def _each(task: Callable[[Any], T], batch: list[Any]) -> list[T]:
    with np.errstate(all="ignore"):
        return [task(item) for item in batch]


def seeds(seed: int | None, replications: int) -> list[np.random.SeedSequence]:
    """One stream for each replication, so that the answer does not depend on who runs it."""
    check_count(replications, "replications", 2, 1_000_000)
    return seed_sequence(seed).spawn(replications)


def seed_sequence(seed: int | None) -> np.random.SeedSequence:
    check_kind(seed, "seed", Integral | None, "a whole number, 0 or more, or None")
    return np.random.SeedSequence(seed)
