"""A Python function's parameters, as they are written."""

from __future__ import annotations

import ast


def written_defaults(signature: ast.arguments) -> dict[str, ast.expr]:
    """By parameter, in the order in which Python works them out."""
    positional = [*signature.posonlyargs, *signature.args]
    pairs = (
        *zip(positional[len(positional) - len(signature.defaults) :], signature.defaults, strict=True),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    )
    return {name.arg: default for name, default in pairs if default}
