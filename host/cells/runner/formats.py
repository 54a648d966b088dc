"""Turns a value into the formats that it offers, by Jupyter's conventions."""

from __future__ import annotations

import binascii
import io
import json
import sys
from typing import Any

MEDIA_TYPES = {
    "text": "text/plain",
    "html": "text/html",
    "markdown": "text/markdown",
    "svg": "image/svg+xml",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "pdf": "application/pdf",
    "latex": "text/latex",
    "json": "application/json",
    "javascript": "application/javascript",
}
# By id, since a metaclass may refuse to be hashed.
PLAIN_TYPES = set(map(id, (bool, int, float, str, bytes, list, tuple, dict, set)))


def ask(value: object, method: str, **keywords: object) -> Any:
    """Looks on the type, so that neither a class nor an object with every attribute seems to offer it."""
    if not callable(getattr(type(value), method, None)):
        return None
    try:
        answer = getattr(value, method)(**keywords)
    except NotImplementedError:
        return None
    except Exception as error:
        print(f"{type(value).__name__}.{method} failed: {error!r}", file=sys.stderr)
        return None
    # The second of a pair is metadata.
    return answer[0] if isinstance(answer, tuple) and len(answer) == 2 else answer


def as_json(name: str, data: object) -> object:
    """None if the data does not suit the format."""
    if isinstance(data, bytes):
        binary = name in ("png", "jpeg", "pdf") or name not in MEDIA_TYPES
        return binascii.b2a_base64(data, newline=False).decode() if binary else data.decode(errors="replace")
    if isinstance(data, str):
        return data
    if name != "json" and name in MEDIA_TYPES:
        return None
    try:
        return json.loads(json.dumps(data, allow_nan=False))
    except (TypeError, ValueError):
        return None


def is_figure(value: object) -> bool:
    module = sys.modules.get("matplotlib.figure")
    return module is not None and isinstance(value, module.Figure)


def draw(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    return image.getvalue()


def as_text(value: object) -> str:
    """As in E2B, a string comes without its quotes."""
    return repr(value)[1:-1] if type(value) is str else repr(value)


def formats_of(value: object) -> dict[str, object]:
    if id(type(value)) in PLAIN_TYPES:
        return {"text": as_text(value)}
    bundle = ask(value, "_repr_mimebundle_", include=None, exclude=None)
    bundle = dict(bundle) if isinstance(bundle, dict) else {}
    found: dict[str, object] = {}
    for name, media_type in MEDIA_TYPES.items():
        data = bundle.pop(media_type, None)
        if data is None:
            data = as_text(value) if name == "text" else ask(value, f"_repr_{name}_")
        if data is None and name == "png" and is_figure(value):
            data = draw(value)
        if data is not None and (data := as_json(name, data)) is not None:
            found[name] = data
    if bundle:
        found["extra"] = {str(media_type): as_json("", data) for media_type, data in bundle.items()}
    return found
