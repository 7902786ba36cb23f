"""Finds what the caller changed in a module after importing it. Each run imports the file anew, without it.

Only a change that the source rules out is found: a literal with another value, or a stand-in from a test or a
notebook. A value that the module computes, or changes itself, is not judged.
"""

import ast
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import FunctionType

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import listed
from swaycheck_analyzers._engine.copying import home_of, is_importable


def refuse_patches(modules: Iterable[str]) -> None:
    """Raise InputError if any of these modules is, in this process, not as its file has it."""
    trees = {}
    for name in filter(is_importable, modules):
        with suppress(OSError, SyntaxError, ValueError):  # it is compiled
            trees[name] = ast.parse(Path(str(sys.modules[name].__file__)).read_bytes())
    variables = {name for tree in trees.values() for node in ast.walk(tree) for name in _changed_by(node)}
    for name, tree in trees.items():
        module = sys.modules[name]
        if changed := list(_patches(tree, vars(module), variables, name)):
            raise InputError(
                f"study: this process has changed {listed(changed)}, but each run imports {module.__file__} "
                "anew, and would test the agent without that change. Pass the value under `arguments` or in "
                "an environment variable, or set it inside the agent's function. If you edited the file, "
                'reload the module. To test the file as it is, name each function, as in "my_agent:analyst".'
            )


def _changed_by(node: ast.AST) -> list[str]:
    """Return the names whose values this part of the source may change as it runs."""
    match node:
        case ast.Global(names=names):
            return names
        case ast.Attribute(attr=name, ctx=ast.Store()):
            return [name]
        case ast.Subscript(value=owner, ctx=ast.Store()) | ast.Attribute(value=owner, attr="update"):
            return [ast.unparse(owner).rpartition(".")[2]]
    return []


def _patches(
    scope: ast.Module | ast.ClassDef, values: Mapping[str, object], variables: set[str], path: str
) -> Iterator[str]:
    yield from (f"{path}.{name}" for name, value in list(values.items()) if _is_stand_in(name, value))
    bindings = Counter(
        node.id if isinstance(node, ast.Name) else node.asname or node.name
        for node in ast.walk(scope)
        if isinstance(node, ast.alias) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )
    for node in scope.body:
        match node:
            case ast.ClassDef(name=name) if isinstance(kind := values.get(name), type):
                yield from _patches(node, vars(kind), variables, f"{path}.{name}")
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=source)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as source)
            ) if bindings[name] == 1 and not bindings["*"] and name not in variables:
                if _differs(source, values.get(name)):
                    yield f"{path}.{name}"


def _is_stand_in(name: str, value: object) -> bool:
    """Return whether a value is a mock, or was defined where no run can import it."""
    home = home_of(value) if type(value) is FunctionType else type(value).__module__
    is_loaded = home in sys.modules and not name.startswith("__")
    return is_loaded and (home == "unittest.mock" or not is_importable(home))


def _differs(source: ast.expr, value: object) -> bool:
    """Return whether a plain value, or one in a dict, is not the literal that its source gives."""
    if isinstance(source, ast.Dict) and type(value) is dict:
        items = zip(source.keys, source.values, strict=True)
        return any(_differs(one, value.get(key.value)) for key, one in items if isinstance(key, ast.Constant))
    with suppress(ValueError, TypeError):  # it is no literal
        literal = ast.literal_eval(source)
        return type(value) in {str, int, float, bool, tuple} and literal is not None and literal != value
    return False
