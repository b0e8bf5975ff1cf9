"""Time calls in fresh processes, and print the figures."""

import contextlib
import multiprocessing
import os
import resource
import signal
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Warming up is lost in a call this long (in seconds), so even the first one counts.
SLOW = 1.0


class Unmeasured(Exception):
    """Why a row has no figure: it was skipped, failed or took too long."""


@dataclass
class Run:
    seconds: float
    value: Any = None


@dataclass
class Measurement:
    runs: list[Run]
    megabytes: float

    @property
    def seconds(self):
        return statistics.median(run.seconds for run in self.runs)


def clock(call, *arguments, **options):
    start = time.perf_counter()
    value = call(*arguments, **options)
    return Run(time.perf_counter() - start, value)


def peak_bytes():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage starts from the peak of the parent.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def repeat(trial, seeds, budget):
    """Run `trial(seed)` for each seed in turn, until `budget` seconds are spent."""
    deadline = time.perf_counter() + budget
    first = trial(0)
    runs = [first if first.seconds > SLOW or not budget else trial(0)]
    while len(runs) < seeds and time.perf_counter() < deadline:
        runs.append(trial(len(runs)))
    return Measurement(runs, peak_bytes() / 1e6)


def _serve(pipe, function, arguments):
    os.setpgrp()
    try:
        pipe.send(function(*arguments))
    except Unmeasured as reason:
        pipe.send(reason)
    except Exception as error:
        pipe.send(Unmeasured(f"failed: {error!r}"))


def isolated(limit, function, *arguments):
    """Call `function` in a fresh process, so that its peak memory is its own."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        if not receiver.poll(limit):
            raise Unmeasured(f"stopped after {limit:g} s")
        answer = receiver.recv()
    except EOFError:
        raise Unmeasured("failed: the process died") from None
    finally:
        # Its group holds whatever it started: R, or joblib's workers, which idle for minutes.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.terminate()
        process.join()
    if isinstance(answer, Unmeasured):
        raise answer
    return answer


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def timing(measurement):
    return f"{duration(measurement.seconds)} ({len(measurement.runs)})"


def verdict(goals, quick):
    """Two cells from `{goal: whether it is met}`: the goals, and those that are missed."""
    missed = [goal for goal, met in goals.items() if not met]
    outcome = f"**no**: {'; '.join(missed)}" if missed else "yes"
    return "; ".join(goals), outcome if goals and not quick else ""


def print_row(*cells):
    print("|", " | ".join(" ".join(str(cell).split()) for cell in cells), "|", flush=True)


def print_head(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
