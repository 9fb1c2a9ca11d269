"""The JSON Schema of a pydantic class. pydantic itself is not imported, so it is not a dependency."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ._native import GuardError

# Parts of a core schema that take no part in validation.
_SKIPPED_KEYS = {"serialization", "metadata", "default", "computed_fields"}


def schema_of(model: Any, ignore_validators: bool) -> Any:
    if not hasattr(model, "model_json_schema"):
        raise GuardError(f"{model.__name__} is not a pydantic model; give a JSON Schema instead")
    schema = model.model_json_schema()
    validators = sorted(set(_own_validators(model.__pydantic_core_schema__)))
    if validators and not ignore_validators:
        raise GuardError(
            f"{model.__name__} has validators that no schema can express: {', '.join(validators)}. "
            "Write them as rules in a guard file, or pass ignore_validators=True to Guard.from_schema "
            "and run them yourself on parsed_output."
        )
    return schema


def _own_validators(node: Any) -> Iterator[str]:
    """The names of the user's functions that validating would call, in nested models too."""
    if isinstance(node, list | tuple):
        for item in node:
            yield from _own_validators(item)
    elif isinstance(node, dict):
        kind = node.get("type")
        hooks = []
        if isinstance(kind, str) and kind.startswith("function-"):
            hooks.append(node["function"]["function"])
        if kind == "model":
            hooks += [node["cls"].model_post_init, node["cls"].__init__]
        if kind == "dataclass" and node.get("post_init"):
            hooks.append(node["cls"].__post_init__)
        for hook in map(_unwrapped, hooks):
            if not (getattr(hook, "__module__", None) or "").startswith(("pydantic.", "pydantic_core")):
                yield getattr(hook, "__qualname__", repr(hook))
        for key, value in node.items():
            # Under `fields`, which has no `type` of its own, these are the names of a model's fields.
            if key not in _SKIPPED_KEYS or not isinstance(kind, str):
                yield from _own_validators(value)


def _unwrapped(hook: Any) -> Any:
    """The user's function, if pydantic has wrapped it: in a partial, or for a `Predicate`, in a closure."""
    for cell in getattr(hook, "__closure__", None) or ():
        with suppress(ValueError):  # an empty cell
            if type(cell.cell_contents).__module__ == "annotated_types":
                return getattr(cell.cell_contents, "func", hook)
    return getattr(hook, "func", hook)
