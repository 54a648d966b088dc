"""Network rules, from the forms in which a caller may give them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from glovebox.errors import InvalidArgumentException
from glovebox.options import unknown, words, wrong_type

ALL_TRAFFIC = "0.0.0.0/0"
_KEYS = ("rules", "allow_out", "deny_out", "allow_internet_access")


def policy_json(policy: object) -> bytes:
    try:
        return json.dumps(policy).encode()
    except (TypeError, ValueError) as error:
        raise InvalidArgumentException(f"the policy is not JSON: {error}") from None


def _names(keyword: str, value: object) -> list[str]:
    return [word.decode(errors="replace") for word in words(keyword, "RULE", value or [])]


def build_policy(network: object, allow: object = None, deny: object = None) -> bytes:
    """`network` is a policy, or has E2B's keys. Whatever is not allowed is denied."""
    settings = {} if network is None else network
    if not isinstance(settings, Mapping):
        raise wrong_type("network", "a dict", network)
    for key in settings:
        if key not in _KEYS:
            raise unknown("key of a policy", str(key), _KEYS)
    given = settings.get("rules", [])
    if not isinstance(given, (list, tuple)):
        raise wrong_type("a policy's rules", "a list", given)
    rules: list[Any] = list(given)

    allowed = _names("allow", allow) + _names("allow_out", settings.get("allow_out"))
    denied = _names("deny", deny) + _names("deny_out", settings.get("deny_out"))
    everything = settings.get("allow_internet_access")
    if everything is not None and not isinstance(everything, bool):
        raise wrong_type("allow_internet_access", "True or False", everything)
    if everything and ALL_TRAFFIC not in denied:
        allowed.append("*")
    for name in allowed:
        domain = "*" if name == ALL_TRAFFIC else name
        rules.append({"include": name[1:]} if name.startswith("@") else {"domain": domain, "action": "allow"})
    rules += [{"domain": name, "action": "deny"} for name in denied if name != ALL_TRAFFIC]
    return policy_json({"rules": rules})
