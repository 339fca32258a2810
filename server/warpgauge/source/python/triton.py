"""The functions of a Python file that Triton compiles."""

from __future__ import annotations

import ast
import hashlib
from dataclasses import dataclass
from functools import lru_cache

from warpgauge.source.python.walker import tree_of


@dataclass(frozen=True)
class JitFunction:
    name: str
    line: int
    digest: str  # of its code, and of the functions and constants of the file that it uses
    is_called: bool  # by another of them, so it may be no kernel


@lru_cache(maxsize=32)
def jit_functions(text: str) -> tuple[JitFunction, ...]:
    """Raises SyntaxError."""
    if "triton" not in text:
        return ()
    tree = tree_of(text)
    imported = (
        each
        for each in ast.walk(tree)
        if isinstance(each, ast.ImportFrom) and "triton" in (each.module or "")
    )
    bare = {alias.asname or alias.name for each in imported for alias in each.names if alias.name == "jit"}

    def is_jit(decorator: ast.expr) -> bool:
        name = ast.unparse(decorator).partition("(")[0]
        return name in bare or name.endswith(("triton.jit", "gluon.jit"))

    functions = [
        f for f in ast.walk(tree) if isinstance(f, ast.FunctionDef) and any(map(is_jit, f.decorator_list))
    ]
    parts: dict[str, list[ast.AST]] = {each.name: [each.args, *each.body] for each in functions}
    for each in tree.body:
        if isinstance(each, ast.Assign | ast.AnnAssign) and each.value:
            parts[ast.unparse(each.targets[0] if isinstance(each, ast.Assign) else each.target)] = [
                each.value
            ]
    used = {each: _reached(each, parts) for each in functions}
    return tuple(
        JitFunction(
            each.name,
            each.lineno,
            hashlib.sha256("".join(map(ast.dump, used[each])).encode()).hexdigest(),
            any(each.args in used[other] for other in functions if other is not each),
        )
        for each in sorted(functions, key=lambda each: each.lineno)
    )


def _reached(function: ast.FunctionDef, parts: dict[str, list[ast.AST]]) -> list[ast.AST]:
    found: list[ast.AST] = [function.args, *function.body]
    stored = (
        n
        for each in found
        for n in ast.walk(each)
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    )
    seen = {function.name, *(each.arg for each in function.args.args), *(each.id for each in stored)}
    for part in found:
        for name in (each.id for each in ast.walk(part) if isinstance(each, ast.Name)):
            found += parts.get(name, ()) if name not in seen else ()
            seen.add(name)
    return found
