"""Decides in microseconds whether a language model's JSON reply may be used."""

from ._native import Documents, DocumentsError, Guard, GuardError, GuardrailResult, validate_json_schema

__all__ = ["Documents", "DocumentsError", "Guard", "GuardError", "GuardrailResult", "validate_json_schema"]


def _restore_guard(definition: str, fingerprint: str | None = None, known_documents: list[str] | None = None) -> Guard:
    """What a pickled guard calls. Pickle finds a function by its name, and a native static method has none."""
    return Guard.from_definition(definition, fingerprint, known_documents)
