"""This folder's modules as one source text, for a guest that does not have the package."""

from __future__ import annotations

import functools
import zlib
from pathlib import Path

# Each after those that it imports.
MODULES = ["container", "zones", "arrays", "parquet", "columns", "frames", "values", "guest"]

TEMPLATE = '''"""Glovebox's .frame files: read(path) and write(path, value)."""

import sys
import types

package = sys.modules[{package!r}] = types.ModuleType({package!r})
package.__path__ = []
for name, source in {sources!r}:
    module = sys.modules[f"{package}.{{name}}"] = types.ModuleType(f"{package}.{{name}}")
    module.__package__ = {package!r}
    setattr(package, name, module)
    # Tracebacks leave out what lies in the runner's folder.
    exec(compile(source, f"<runner>/portable-{{name}}.py", "exec"), vars(module))
read, write = package.guest.read, package.guest.write
'''


@functools.cache
def build() -> tuple[str, str]:
    """The package's name inside, and the text. A sandbox outlives SDKs, so the name follows the text."""
    sources = [(name, Path(__file__).with_name(f"{name}.py").read_text("utf-8")) for name in MODULES]
    package = f"_glovebox_data_{zlib.crc32(repr(sources).encode()):08x}"
    return package, TEMPLATE.format(package=package, sources=sources)
