"""Makes pyplot's figures results, at plt.show() and at the end of a cell, without ever importing it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

PYPLOT = "matplotlib.pyplot"


class Figures:
    def __init__(self, display: Callable[[object], None]) -> None:
        self.display = display
        if PYPLOT in sys.modules:
            self.take_over(sys.modules[PYPLOT])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != PYPLOT:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path, target)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_take_over(module: object) -> None:
                execute(module)
                self.take_over(module)

            spec.loader.exec_module = execute_and_take_over
        return spec

    def take_over(self, pyplot: Any) -> None:
        def show(*_arguments: object, **_keywords: object) -> None:
            """Makes each open figure a result, and closes it."""
            self.flush()

        pyplot.show = show

    def forget(self, figure: object) -> None:
        if PYPLOT in sys.modules:
            sys.modules[PYPLOT].close(figure)

    def flush(self) -> None:
        pyplot = sys.modules.get(PYPLOT)
        for number in pyplot.get_fignums() if hasattr(pyplot, "get_fignums") and pyplot else []:
            figure = sys.modules[PYPLOT].figure(number)
            try:
                if figure.get_children()[1:]:  # beyond its background
                    self.display(figure)
            finally:
                self.forget(figure)
