"""Optional packages, imported when they are first needed."""

from importlib import import_module
from types import ModuleType

from frontierfit.errors import FrontierError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FrontierError(
            f"This needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f"It is in the extra frontierfit[{extra}]: in the checkout, pip install '.[{extra}]'"
        ) from error
