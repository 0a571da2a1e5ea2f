"""What msgspec says of a value that does not fit its type, in a user's words."""

import re
from difflib import get_close_matches

import msgspec
from msgspec import inspect as types

from imprint.core.errors import ImprintError

_PLACE = re.compile(r" - at (?:`key` in )?`\$\.?([^`]*)`$")
_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)
_STEP = re.compile(r"\[[^\]]*\]|[^.\[]+")
_PLAIN = {
    types.StrType: "text",
    types.BoolType: "true or false",
    types.ListType: "a list",
    types.VarTupleType: "a list",
    types.DictType: "a table of names and values",
    types.StructType: "an object with named fields",
    types.DateTimeType: "a time, like 2026-01-05T10:00:00Z",
}


def refusal(error: msgspec.ValidationError, shape: object) -> ImprintError:
    """The message has the field's own name in backticks, and `field` has the whole path to it."""
    place = _PLACE.search(str(error))
    said, path = (str(error)[: place.start()], place[1]) if place else (str(error), "")
    wanted = _type_at(types.type_info(shape), path)
    if named := _FIELD.fullmatch(said):
        name = named[2][:60]
        path = f"{path}.{name}" if path else name
        cause = "is missing" if named[1] == "missing required" else _unknown(name, wanted)
    else:
        name = re.sub(r"\[[^\]]*\]", "", path).rpartition(".")[2]
        cause = _cause(said, wanted)
    subject = f"`{name}`" if name else "what was given"
    if path.endswith("]"):
        subject = f"each value of {subject}"
    elif later_item := re.search(r"\[([1-9]\d*)\]\.", path):
        subject = f"item {later_item[1]}: {subject}"
    return ImprintError(f"{subject} {cause}", path[:100] or None)


def _type_at(found: types.Type | None, path: str) -> types.Type | None:
    for step in _STEP.findall(path):
        match _without_null(found):
            case types.StructType(fields=fields):
                found = next((field.type for field in fields if field.encode_name == step), None)
            case types.UnionType(types=records):
                found = next(filter(None, (_type_at(record, step) for record in records)), None)
            case types.CollectionType(item_type=inner) | types.DictType(value_type=inner):
                found = inner
            case _:
                return None
    return _without_null(found)


def _without_null(found: types.Type | None) -> types.Type | None:
    if isinstance(found, types.UnionType):
        kinds = [kind for kind in found.types if not isinstance(kind, types.NoneType)]
        found = kinds[0] if len(kinds) == 1 else found
    return found.type if isinstance(found, types.Metadata) else found


def _unknown(name: str, holder: types.Type | None) -> str:
    known = [field.encode_name for field in holder.fields] if isinstance(holder, types.StructType) else []
    near = get_close_matches(name, known, n=1)
    return f"is not a known field; did you mean `{near[0]}`?" if near else "is not a known field"


def _cause(said: str, wanted: types.Type | None) -> str:
    match wanted:
        case types.LiteralType(values=values):
            return f"must be one of {', '.join(str(value) for value in values if value != '')}"
        case types.IntType():
            return f"must be a whole number{_range(wanted)}"
        case types.FloatType():
            return f"must be a number{_range(wanted)}"
        case types.StrType(max_length=most) if "of length <=" in said:
            return f"must be at most {most:,} characters long"
        case types.CollectionType(max_length=most) if "of length <=" in said:
            return f"must have at most {most:,} values"
        case types.StrType(pattern=pattern) if "matching regex" in said and pattern != r"\S":
            return "is empty or not well formed"
        case _ if "matching regex" in said or "of length >=" in said:
            return "must not be empty"
        case types.Type() if type(wanted) in _PLAIN:
            return f"must be {_PLAIN[type(wanted)]}"
    return "is not of a kind that fits here"


def _range(number: types.IntType | types.FloatType) -> str:
    if number.ge is not None and number.le is not None:
        return f" from {number.ge:,.10g} to {number.le:,.10g}"
    bounds = {"above": number.gt, "of at least": number.ge, "below": number.lt, "up to": number.le}
    return " and".join(f" {words} {bound:,.10g}" for words, bound in bounds.items() if bound is not None)
