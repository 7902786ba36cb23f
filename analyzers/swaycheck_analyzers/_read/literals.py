"""Lists, mappings and objects as Python prints them. Nothing is executed."""

import ast
import warnings
from typing import Any

_JSON_NAMES = {"true": True, "false": False, "null": None}


def python_literal(source: str, *, objects: bool) -> Any:
    """Return the plain values that `source` spells: lists, dicts with text keys, and scalars.

    Args:
        source: One Python expression.
        objects: Read `Rating(score=4)` as a dict, a bare name as text, and anything else as None.
            Without it, only literals are accepted.

    Raises:
        ValueError: It is no such expression.
        RecursionError: It is nested too deeply.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(source, mode="eval").body, objects)
    except (SyntaxError, MemoryError) as error:
        raise ValueError("not a Python expression") from error


def _value(node: ast.expr | None, objects: bool) -> Any:
    match node:
        case ast.Constant(value=str() as text):
            return text if text.isascii() else text.encode(errors="replace").decode()  # a lone surrogate
        case ast.Constant(value=int() | float() | None as constant):
            return constant
        case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=ast.Constant(value=int() | float() as size)):
            return -size if isinstance(node.op, ast.USub) else size
        case ast.Set(elts=items) if not objects:
            return sorted((_value(item, objects) for item in items), key=str)
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_value(item, objects) for item in items]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {str(_value(key, objects)): _value(value, objects) for key, value in pairs if key}
        case _ if not objects:
            raise ValueError("not a literal")
        case ast.Call(args=[only], keywords=[]):  # Decimal('0.8'), HttpUrl('...')
            return _value(only, objects)
        case ast.Call(keywords=keywords):
            return {str(keyword.arg): _value(keyword.value, objects) for keyword in keywords}
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return _JSON_NAMES.get(name, name)
    return None
