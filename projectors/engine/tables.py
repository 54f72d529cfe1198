"""The history table of an event type, derived from its struct."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, inspect, structs

from ledger.schemas.base import Event, type_name

ENVELOPE = {
    "writer": "VARCHAR",
    "seq": "BIGINT",
    "clock": "BIGINT",
    "run": "VARCHAR",
    "stamp": "BIGINT",
}
"""`clock` orders events, and `stamp` is when they were recorded. A wrong clock parts them."""
_NESTED = (tuple, Struct)
_SCALARS: dict[type[inspect.Type], str] = {
    inspect.BoolType: "BOOLEAN",
    inspect.DateTimeType: "TIMESTAMP",
    inspect.FloatType: "DOUBLE",
    inspect.IntType: "BIGINT",
    inspect.LiteralType: "VARCHAR",
    inspect.StrType: "VARCHAR",
}


class Table:
    """`history.<name>` keeps every event of a type; `live.<name>` shows those that count."""

    def __init__(self, kind: type[Event]) -> None:
        shape = inspect.type_info(kind)
        assert isinstance(shape, inspect.StructType)
        self.kind = kind
        self.type = type_name(kind)
        self.name = table_name(self.type)
        self.columns = {field.name: _sql_type(field.type) for field in shape.fields}
        if taken := self.columns.keys() & {*ENVELOPE, "id", "ref", "type", "recorded"}:
            raise TypeError(f"{kind.__name__} uses reserved field names: {sorted(taken)}")
        self.values = _row_maker(shape)

    def definition(self) -> str:
        columns = ", ".join(f'"{name}" {kind}' for name, kind in (ENVELOPE | self.columns).items())
        return f"""
            CREATE TABLE history.{self.name} ({columns});
            CREATE VIEW live.{self.name} AS
                SELECT writer || ':' || seq AS id, coalesce(key, id) AS ref,
                       make_timestamp(stamp) AS recorded, * EXCLUDE (stamp)
                FROM history.{self.name} ANTI JOIN hidden USING (writer, seq)
                WHERE is_known(writer, seq);
        """


def table_name(kind: str) -> str:
    return kind.replace(".", "_").replace("-", "_")


def _sql_type(shape: inspect.Type) -> str:
    match shape:
        case inspect.Metadata():
            return _sql_type(shape.type)
        case inspect.UnionType():
            (present,) = (part for part in shape.types if not isinstance(part, inspect.NoneType))
            return _sql_type(present)
        case inspect.VarTupleType():
            return f"{_sql_type(shape.item_type)}[]"
        case inspect.DictType():
            return f"MAP(VARCHAR, {_sql_type(shape.value_type)})"
        case inspect.StructType():
            fields = (f'"{field.name}" {_sql_type(field.type)}' for field in shape.fields)
            return f"STRUCT({', '.join(fields)})"
    return _SCALARS[type(shape)]


def _row_maker(shape: inspect.StructType) -> Callable[[Event], tuple[Any, ...]]:
    """A function that gives an event's fields as DuckDB takes them, touching only the nested."""
    nested = [n for n, field in enumerate(shape.fields) if "STRUCT" in _sql_type(field.type)]

    def row(event: Event) -> tuple[Any, ...]:
        values = list(structs.astuple(event))
        for position in nested:
            values[position] = _plain(values[position])
        return tuple(values)

    return row if nested else structs.astuple


def _plain(value: Any) -> Any:
    # `to_builtins` would leave out default values, which DuckDB would then store as NULL.
    if isinstance(value, tuple):
        return [_plain(part) for part in value]
    if not isinstance(value, Struct):
        return value
    fields = structs.asdict(value)
    for name, part in fields.items():
        if isinstance(part, _NESTED):
            fields[name] = _plain(part)
    return fields
