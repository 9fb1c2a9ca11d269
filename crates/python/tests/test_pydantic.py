"""A pydantic class as a schema."""

from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import pytest
from annotated_types import Predicate
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    HttpUrl,
    PrivateAttr,
    field_serializer,
    field_validator,
    model_validator,
)
from pydantic.dataclasses import dataclass

from replyguard import Guard, GuardError, validate_json_schema


class Size(Enum):
    SMALL = "small"


class Plain(BaseModel):
    answer: int = Field(ge=0)
    # pydantic checks some of these with functions of its own, which are not the user's validators.
    day: date | None = None
    link: HttpUrl | None = None
    price: Decimal | None = None
    key: UUID | None = None
    file: Path | None = None
    size: Size | None = None
    parts: list["Plain"] = []
    _note: str = PrivateAttr("")

    @field_serializer("answer")
    def as_text(self, answer: int) -> str:
        return str(answer)


class OnField(BaseModel):
    answer: int

    @field_validator("answer")
    @classmethod
    def is_even(cls, answer: int) -> int:
        assert answer % 2 == 0
        return answer


class OnModel(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def as_a_whole(cls, data: Any) -> Any:
        return data


class Annotation(BaseModel):
    answer: Annotated[int, AfterValidator(lambda answer: answer)]


class WithPredicate(BaseModel):
    answer: Annotated[str, Predicate(str.islower)]


class Nested(BaseModel):
    metadata: list[OnField]


class AfterInit(BaseModel):
    def model_post_init(self, context: Any) -> None:
        raise ValueError


class AfterInitWithPrivate(BaseModel):
    _note: str = PrivateAttr("")

    def model_post_init(self, context: Any) -> None:
        raise ValueError


@dataclass
class Part:
    answer: int

    def __post_init__(self) -> None:
        raise ValueError


class WithDataclass(BaseModel):
    part: Part


def test_a_class_is_judged_by_its_schema_and_nothing_is_coerced() -> None:
    guard = Guard.from_schema(Plain)
    assert guard.check('{"answer": 15, "day": "2026-02-28"}').parsed_output == {"answer": 15, "day": "2026-02-28"}
    assert guard.check('{"answer": "15"}').failure_reason == "Key 'answer' must be integer, but got str"
    assert not guard.check('{"answer": 1, "day": "2026-02-30"}')
    assert validate_json_schema('{"answer": 1, "parts": [{"answer": -1}]}', Plain).violations[0]["code"] == "minimum"


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (OnField, "is_even"),
        (OnModel, "as_a_whole"),
        (Annotation, "lambda"),
        (WithPredicate, "islower"),
        (Nested, "is_even"),
        (AfterInit, "model_post_init"),
        (AfterInitWithPrivate, "model_post_init"),
        (WithDataclass, "__post_init__"),
    ],
)
def test_validators_are_not_dropped_in_silence(model: type, name: str) -> None:
    with pytest.raises(GuardError, match=name):
        Guard.from_schema(model)
    with pytest.raises(GuardError, match=name):
        validate_json_schema("{}", model)


def test_validators_can_be_dropped_on_request() -> None:
    assert Guard.from_schema(OnField, ignore_validators=True).check('{"answer": 3}')
