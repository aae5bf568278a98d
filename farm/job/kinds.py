"""A section that may be of several kinds, told apart by its `type`."""

import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic_core import core_schema

from farm.job.section import Section, fault_at, suggest


@dataclass(frozen=True, eq=False)
class of_kind:
    """Validates a section as the class that its `type` names. `off` gives False, which removes an inherited one."""

    kinds: tuple[type[Section], ...]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        writer = core_schema.plain_serializer_function_ser_schema(_written, info_arg=True)
        return core_schema.no_info_plain_validator_function(self._read, serialization=writer)

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> Any:
        """Only this needs the schemas of all the kinds, which are slow to build."""
        return handler(TypeAdapter(reduce(operator.or_, self.kinds, bool)).core_schema)

    def _read(self, value: Any) -> Any:
        if str(value).lower() in ("off", "false", "no"):
            return False
        if not isinstance(value, dict) or "type" not in self.kinds[0].model_fields:
            return self.kinds[0].model_validate(value)
        table = {get_args(kind.model_fields["type"].annotation)[0]: kind for kind in self.kinds}
        if (name := str(value.get("type") or "").lower()) not in table:
            raise fault_at("type", f"{f'{name!r} is not known here' if name else 'is missing'}; {suggest(name, table)}")
        return table[name].model_validate(value | {"type": name})


def _written(section: Any, info: Any) -> Any:
    return section and section.model_dump(mode=info.mode, exclude_unset=info.exclude_unset)
