"""Commands whose modules are imported only when they run, so that --help and 'list' are quick."""

import ast
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from typer import Typer
from typer.core import TyperCommand
from typer.main import get_command


def add_group(app: Typer, name: str, module: str) -> None:
    """The commands of `app` in a module of this package."""
    summary = ast.get_docstring(_source(module))
    _add_placeholder(app, name, summary, lambda: _imported(module, "app"))


def add_command(app: Typer, name: str, module: str, function: str = "") -> None:
    """A function in a module of this package. It has the command's name, unless one is given."""
    function = function or name

    def load() -> Typer:
        alone = Typer(add_completion=False)
        alone.command(name)(_imported(module, function))
        return alone

    definitions = [node for node in _source(module).body if isinstance(node, ast.FunctionDef)]
    (definition,) = [node for node in definitions if node.name == function]
    _add_placeholder(app, name, ast.get_docstring(definition), load)


def _add_placeholder(app: Typer, name: str, summary: str | None, load: Callable[[], Typer]) -> None:
    class Placeholder(TyperCommand):
        def make_context(self, *args: Any, **kwargs: Any) -> Any:
            return get_command(load()).make_context(*args, **kwargs)

    app.command(name, cls=Placeholder, help=summary)(lambda: None)


def _source(module: str) -> ast.Module:
    return ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes())


def _imported(module: str, name: str) -> Any:
    return getattr(import_module(f"{__package__}.{module}"), name)
