"""Write a file so that a failure leaves the old one as it was."""

import io
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from frontierfit.errors import FrontierError

#: XML, and so Word and Excel, cannot hold these. Nor can LaTeX.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def refuse_control_characters(texts: Iterable[object], format: str) -> None:
    for text in texts:
        if isinstance(text, str) and (control := _CONTROL.search(text)):
            raise FrontierError(
                f"The text {text!a} has the control character {control[0]!a}, which {format} "
                "cannot hold. Remove it, or if a backslash was meant, write the text as r'...'."
            )


def check_writable(path: Path) -> None:
    """Refuse a path that `write_file` cannot write, before any long work."""
    try:
        problem = _why_unwritable(path)
    except (OSError, ValueError) as error:  # a name that is too long, or has a null in it
        problem = _reason(error)
    if problem:
        raise FrontierError(f"Cannot write {path}: {problem}.")


def _why_unwritable(path: Path) -> str | None:
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "no permission"
    if _is_a_stream(path):
        return None
    if not folder.is_dir():
        return f"there is no folder {folder}"
    return None if os.access(folder, os.W_OK) else f"no permission in the folder {folder}"


def _is_a_stream(path: Path) -> bool:
    """A pipe or a device has nothing to lose, and must not be replaced by a file."""
    return path.exists() and not path.is_file()


def write_file(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """`write` makes the whole content in memory. That goes beside `path`, and is then renamed."""
    check_writable(path)
    try:
        write(content := io.BytesIO())
        if _is_a_stream(path):
            path.write_bytes(content.getvalue())
        else:
            _replace(Path(os.path.realpath(path)), content.getvalue())  # a link stays a link
    except (OSError, UnicodeEncodeError) as error:
        raise FrontierError(f"Cannot write {path}: {_reason(error)}.") from error


def _reason(error: Exception) -> str:
    """Without the name of the draft."""
    return str(getattr(error, "strerror", None) or error)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    write_file(path, lambda file: file.write(text.encode(encoding)))


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".frontierfit-{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # a full disk may show only here
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
