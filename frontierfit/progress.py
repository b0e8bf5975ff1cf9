"""A sign of life from any call that runs long. It shows only in a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
T = TypeVar("T")
#: Seconds before anything shows.
DELAY = 2.0


@dataclass
class _Watch:
    label: str | None
    started: float = field(default_factory=time.monotonic)
    steps: int = 0
    bar: Any = None


_current: ContextVar[_Watch | None] = ContextVar("watch", default=None)


def bar(label: str, **options: Any) -> Any:
    from tqdm.auto import tqdm  # slow to import

    is_seen = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return tqdm(desc=label, disable=not is_seen, leave=False, **options)


def tick(steps: int = 1) -> None:
    """Count evaluations of a likelihood or of scores."""
    watch = _current.get()
    if watch is None or watch.label is None:
        return
    watch.steps += steps
    if watch.bar is not None:
        watch.bar.update(steps)
    elif time.monotonic() - watch.started > DELAY:
        watch.bar = bar(watch.label, initial=watch.steps, unit=" evaluations")


@contextmanager
def watching(label: str | None) -> Iterator[None]:
    """Count the ticks within under this label, or with None hide them."""
    token = _current.set(watch := _Watch(label))
    try:
        yield
    finally:
        _current.reset(token)
        if watch.bar is not None:
            watch.bar.close()


def watched(function: Callable[P, T]) -> Callable[P, T]:
    """For a public call. It also silences overflow and log(0), which are routine in the tails."""

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        outermost = watching(function.__name__) if _current.get() is None else nullcontext()
        with np.errstate(all="ignore"), outermost:
            return function(*arguments, **options)

    return call
