"""Show on the API page the signatures that `fit` and `fit_system` take from their options."""

import inspect

import griffe

import frontierfit as ff


class DeclaredSignatures(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        if func.path in ("frontierfit.api.fit", "frontierfit.api.fit_system"):
            declared = inspect.signature(getattr(ff, func.name)).parameters.values()
            func.parameters = griffe.Parameters(*map(_shown, declared))


def _shown(option):
    return griffe.Parameter(
        option.name,
        annotation=option.annotation,
        kind=griffe.ParameterKind[option.kind.name.lower()],
        default=None if option.default is option.empty else repr(option.default),
    )
