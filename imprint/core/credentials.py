"""Which settings are keys, which address each key belongs with, and settings with the keys left out."""

import re
from collections.abc import Mapping
from typing import Any

Key = tuple[str, ...]  # a setting's name, and for `sync_options` the option's too
Values = Mapping[str, Any]

HIDDEN, REDACTED = "(hidden)", "[REDACTED]"
SYNC = "sync_options"
USUAL_ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
PROVIDER_KEYS = {f"{name}_api_key": f"{name}_base_url" for name in USUAL_ADDRESSES}
SECRETS = ("secret", SYNC, *PROVIDER_KEYS)
ENDPOINT = re.compile(r"(?i)(?:aws_|azure_(?:storage_)?)?endpoint(?:_url(?:_s3)?)?|google_base_url")
# Each cloud adds options of its own, so one that is not known to be harmless counts as a key.
_HARMLESS_OPTION = re.compile(
    r"(?i)region|endpoint|_url$|allow_|timeout|retr[yi]|virtual_hosted|skip_signature|unsigned|account_name"
    r"|(?:^|_)use_|checksum|s3_express|conditional_put|request_payer|server_side_encryption$|kms_key_id"
)
# A password that was not escaped can hold a slash, and then runs to the last `@`.
_ADDRESS = re.compile(r"(\w+://)?+(?:([^/:\[]*:(?!\d+/).*|[^/]*)@)?([^?#]*)(?:[?#](.*))?", re.S)


def keys_in(values: Values) -> dict[Key, str]:
    """The keys that are sent somewhere. The values need not have been checked."""
    found: dict[Key, Any] = {(name,): values.get(name) for name in PROVIDER_KEYS}
    found |= {(SYNC, name): v for name, v in _options(values).items() if not _HARMLESS_OPTION.search(name)}
    return {key: value for key, value in found.items() if value and isinstance(value, str)}


def address_setting(key: Key) -> str:
    return PROVIDER_KEYS.get(key[0], f"the endpoint in {SYNC}")


def named_address(key: Key, values: Values) -> str:
    """Where these values would send the key. Empty if they do not say."""
    if key[0] == SYNC:
        return " ".join(sorted(set(endpoints(_options(values)).values())))
    return str(values.get(PROVIDER_KEYS[key[0]], "")).rstrip("/")


def address_for(key: Key, *origins: Values) -> str:
    """The first address that is named, or else the provider's own."""
    named = filter(None, (named_address(key, values) for values in origins))
    return next(named, USUAL_ADDRESSES.get(key[0].removesuffix("_api_key"), ""))


def endpoints(options: Values) -> dict[str, str]:
    return {name: str(url).rstrip("/") for name, url in options.items() if url and ENDPOINT.fullmatch(name)}


def shown(values: Values) -> dict[str, Any]:
    """Fit to print: a mark stands for each key, and for the credentials in each address."""
    return _replaced(values, HIDDEN, REDACTED)


def without_keys(values: Values) -> dict[str, Any]:
    """Fit to copy. An address stays, or else the copy would send memory to the provider's own."""
    return _replaced(values, "", "")


def hidden_in(text: str, options: Values) -> str:
    """For a library's message, which may quote what it was given."""
    parts = (part for url in options.values() for part in _parts(url)[1::2])
    for secret in sorted(filter(None, [*keys_in({SYNC: options}).values(), *parts]), key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text


def _replaced(values: Values, for_key: str, for_login: str) -> dict[str, Any]:
    keys, result = {("secret",), *keys_in(values)}, dict[str, Any]()

    def put(table: dict[str, Any], key: Key, value: Any) -> None:
        if key not in keys or not value:
            is_address = isinstance(value, str) and (key[0] == SYNC or key[0].endswith("_url"))
            table[key[-1]] = _plain_address(value, for_login) if is_address else value
        elif for_key:
            table[key[-1]] = for_key

    for name, value in values.items():
        if name == SYNC:
            result[name] = options = dict[str, Any]()
            for option, held in _options(values).items():
                put(options, (SYNC, option), held)
        else:
            put(result, (name,), value)
    return result


def _plain_address(url: str, mark: str) -> str:
    scheme, login, place, query = _parts(url)
    if not mark:
        return scheme + place
    return "".join([scheme, f"{mark}@" if login else "", place, f"?{mark}" if query else ""])


def _parts(url: str) -> tuple[str, ...]:
    found = _ADDRESS.fullmatch(url)
    assert found  # every part is optional
    return found.groups("")


def _options(values: Values) -> Values:
    return options if isinstance(options := values.get(SYNC), dict) else {}
