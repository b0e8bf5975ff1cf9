"""The command line. A command's module is imported once it is chosen, so that help is instant."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from frontierfit.cli.parser import make_parser
from frontierfit.errors import FrontierError

# What a shell reports for a program that these signals end.
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = vars(make_parser().parse_args(arguments))
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            text = import_module(f"{__name__}.{options.pop('module')}").run(**options)
        return _print(text)
    except KeyboardInterrupt:
        _say("interrupted")
        return _INTERRUPTED
    except (FrontierError, OSError) as error:
        _say(f"error: {error}")
    except Exception as error:  # a plugin or a file's writer can fail in any way
        _say(f"error: {type(error).__name__}: {error}")
    return 1


def _print(text: str) -> int:
    try:
        print(text, flush=True)
    except OSError as error:
        # Python flushes once more as it exits, which would fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _BROKEN_PIPE
        raise
    return 0


def _say(message: str) -> None:
    if sys.stderr is not None:  # print would fall back on standard output
        print("frontierfit:", *message.split(), file=sys.stderr)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {message}")
