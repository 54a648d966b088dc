"""Time zones, as a name in the zone database or as seconds east of UTC."""

from __future__ import annotations

import datetime
import re

from .container import Unsupported, expect

# pandas takes "dateutil/PATH" to mean any file.
NAME = r"(?!dateutil)[A-Z][\w+-]*(/[\w+-]+){0,2}"


def name_of(zone: datetime.tzinfo | None) -> str | int | None:
    if zone is None:
        return None
    file = getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or file
    if name and name != "UTC":
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None:
        raise Unsupported(f"the time zone {zone!r} has neither a name nor a fixed offset")
    return int(offset.total_seconds())


def for_pandas(name: object) -> datetime.tzinfo | str | None:
    """A name stays one, since each version of pandas has its own favourite class of zone."""
    if name is None:
        return None
    if isinstance(name, int):
        return datetime.timezone(datetime.timedelta(seconds=name))
    expect(isinstance(name, str) and re.fullmatch(NAME, name, re.ASCII), "a time zone's name is malformed")
    return str(name)


def find(name: object) -> datetime.tzinfo | None:
    import zoneinfo

    zone = for_pandas(name)
    return zoneinfo.ZoneInfo(zone) if isinstance(zone, str) else zone
