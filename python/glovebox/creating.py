"""Makes sandboxes and their copies, and decides how long each is to last."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from glovebox.driver import Steps, block, block_long
from glovebox.errors import InvalidArgumentException
from glovebox.library import NO_LIMIT
from glovebox.link import PAUSES, REMOVES, Link
from glovebox.network import build_policy
from glovebox.options import Options, seconds, words, wrong_type
from glovebox.transfer import ENDED, STAT, start

COMMAND_TIMEOUT = 60  # as in E2B
# These tell E2B's client how to reach its service.
SERVICE_KEYWORDS = ("api_key", "domain", "request_timeout", "secure")


def is_named(link: Link) -> bool:
    return not re.fullmatch("sb-[0-9a-f]{20}", link.id)


def _new_link(name: object) -> Link:
    return Link(f"sb-{os.urandom(10).hex()}" if name is None else name)


def _ownership(keep: object, asked_to_last: bool) -> int:
    if keep is not None and not isinstance(keep, bool):
        raise wrong_type("keep", "True or False", keep)
    return PAUSES if (asked_to_last if keep is None else keep) else REMOVES


def _take_policy(keywords: dict[str, Any]) -> bytes | None:
    """The rules as JSON, unless the options `allow` and `policy` can say it all."""
    network = keywords.pop("network", None)
    everything = keywords.pop("allow_internet_access", None)
    if network is None and isinstance(keywords.get("policy"), Mapping):
        network = keywords.pop("policy")
    if network is None and not everything:
        return None
    if keywords.get("policy") is not None:
        raise InvalidArgumentException("give either policy, or network and allow_internet_access")
    if everything is not None and isinstance(network or {}, Mapping):
        network = {**(network or {}), "allow_internet_access": everything}
    return build_policy(network, keywords.pop("allow", None))


def create(
    template: object,
    timeout: object,
    metadata: object,
    envs: object,
    name: object,
    keep: object,
    given: Mapping[str, Any],
) -> Steps[Link]:
    keywords = {key: value for key, value in given.items() if key not in SERVICE_KEYWORDS}
    if timeout is not None and "lifetime" in keywords:
        raise InvalidArgumentException(
            "timeout is the lifetime; the limit for each command is command_timeout"
        )
    lifetime = keywords.pop("lifetime", timeout) or None
    ownership = _ownership(keep, name is not None or lifetime is not None)
    if name is None and not keep:
        keywords.setdefault("idle", None)
    limit = keywords.pop("command_timeout", COMMAND_TIMEOUT)
    policy = _take_policy(keywords)

    options = Options("create", {"template": template, "envs": envs, **keywords})
    options.add("lifetime", lifetime, "timeout")
    options.add("timeout", limit or None, "command_timeout")
    if policy:
        options.set("policy-json", policy)
    if metadata is not None and not isinstance(metadata, Mapping):
        raise wrong_type("metadata", "a dict", metadata)
    for word in words("metadata", "KEY=VALUE", metadata or {}):
        options.set("metadata", word)
    link = _new_link(name)
    yield from block_long(link.join, "sandbox_create", link.name, options, ownership)
    return link


def fork(parent: Link, name: object, timeout: object, keep: object) -> Steps[Link]:
    lifetime = seconds(timeout, "timeout")
    link = _new_link(name)
    ownership = _ownership(keep, name is not None or lifetime is not None)
    yield from block_long(link.join, "sandbox_fork", parent.name, link.name, ownership)
    if timeout is not None:
        yield from block(link.call, "sandbox_set_lifetime", lifetime or NO_LIMIT)
    return link


def wake(link: Link) -> Steps[None]:
    with (yield from start(link, STAT, "/")) as looking:
        yield from looking.until(ENDED)
