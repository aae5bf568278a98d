"""What every part of the job file has in common."""

import difflib
from collections.abc import Collection, Iterable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

_Item = TypeVar("_Item")

Text = Annotated[str, Field(min_length=1)]
OneOrMany = Annotated[tuple[_Item, ...], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a name that is not among the choices."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"did you mean '{by_lower[close[0]]}'?"
    return f"choose from {', '.join(list(by_lower.values())[:20])}" if by_lower else "none is defined"


def one_of(choices: Collection[str]) -> AfterValidator:
    """A word from a table, in any case."""

    def check(word: str) -> str:
        if word.lower() not in choices:
            raise ValueError(f"'{word}' is not known here; {suggest(word, choices)}")
        return word.lower()

    return AfterValidator(check)


def fault_at(key: str, problem: str) -> PydanticCustomError:
    """For a section's validator to raise, so that the message gives the line of one of its keys."""
    return PydanticCustomError("fault_at", "{problem}", {"key": key, "problem": problem})


class Section(BaseModel):
    """A mapping with fixed keys. A key left empty takes its default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        value = cls.spelt_out({} if value is None else value)
        if not isinstance(value, dict):
            return value
        for key in value:
            if key not in cls.model_fields:
                raise fault_at(key, f"unknown key; {suggest(key, cls.model_fields)}")
        return {key: item for key, item in value.items() if item is not None}

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        """The mapping that a short form stands for."""
        return value
