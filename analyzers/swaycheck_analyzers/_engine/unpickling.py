"""Reading a pickle as data. It may have come with someone else's folder, so it can call nothing it names.

It can hold the value types listed here, and records: dataclasses, pydantic models and the like, and the
user's own classes. A record's module must be imported already, and its `__init__` is never run.
"""

import enum
import io
import pickle
import sys
from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from swaycheck_analyzers._engine.given import stand_ins
from swaycheck_analyzers._engine.user_code import library_roots

# By package, since libraries move these between their modules.
_VALUES = {
    "builtins": "bool bytearray bytes complex dict float frozenset int list range set slice str tuple",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "pathlib": "Path PosixPath PurePosixPath PureWindowsPath WindowsPath",
    "types": "SimpleNamespace",
    "uuid": "UUID",
    "zoneinfo": "ZoneInfo",
    "dateutil": "tzoffset tzutc",
    "pytz": "_UTC _p",
    "pydantic": "AnyHttpUrl AnyUrl FileUrl HttpUrl",
    "pydantic_core": "TzInfo Url",
    "numpy": "_frombuffer _reconstruct dtype ndarray scalar",
    "pyarrow": "_restore_array py_buffer type_for_alias",
    "pandas": (
        "ArrowStringArray BlockManager BooleanArray BooleanDtype BusinessDay Categorical CategoricalDtype "
        "DataFrame DatetimeArray DatetimeIndex DatetimeTZDtype Day Float64Dtype FloatingArray Hour Index "
        "Int64Dtype IntegerArray Minute MonthBegin MonthEnd MultiIndex NA PeriodArray PeriodDtype "
        "PeriodIndex QuarterEnd RangeIndex Series SingleBlockManager StringArray StringDtype TimedeltaArray "
        "TimedeltaIndex Week YearEnd __nat_unpickle __pyx_unpickle_NDArrayBacked _nat_unpickle "
        "_new_DatetimeIndex _new_Index _timedelta_unpickle _unpickle_block _unpickle_timestamp"
    ),
}
FIELD_LISTS = ("__dataclass_fields__", "__struct_fields__", "_fields")
_RECORD_SIGNS = (*FIELD_LISTS, "__attrs_attrs__", "__pydantic_fields_set__", "__fields_set__")
_SETS_FIELDS_ONLY = ("attr.", "dataclasses.", "pydantic.")  # where a harmless `__setstate__` is from


def unpickled(data: bytes, withheld: Callable[[Any], Any]) -> Any:
    """Return a pickle's value, or raise if it is more than data. `withheld` resolves each persistent id."""

    class DataUnpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return _find(module, name)

        def persistent_load(self, pid: Any) -> Any:
            return withheld(pid)

    return DataUnpickler(io.BytesIO(data)).load()


def _find(module: str, name: str) -> Any:
    if (module, name) == ("builtins", "getattr"):
        return _zone_maker
    package = module.partition(".")[0]
    is_value = name in _VALUES.get(package, "").split()
    if is_value:
        __import__(package)
    found: Any = sys.modules[module]
    for part in name.split("."):
        found = vars(found)[part]  # not getattr, which makes lazy modules load
    return found if is_value else _maker_of(found)


def _zone_maker(owner: Any, name: str) -> Any:
    """Stand in for `getattr`, which a time zone's pickle calls."""
    if owner is not ZoneInfo or name != "_unpickle":
        raise pickle.UnpicklingError(f"{name} is not data")
    return lambda key, _: ZoneInfo(key)


def _maker_of(record: Any) -> type:
    """Return a class that stands in for a record's, so that the pickle never holds the real one."""
    if not isinstance(record, type) or not _is_record(record):
        raise pickle.UnpicklingError(f"{record!r} is not data")
    base: Any = next(base for base in record.__mro__ if base.__module__ == "builtins")

    def make(_: type, *values: Any) -> Any:
        if issubclass(record, enum.Enum | msgspec.Struct):
            return record(*values)
        is_named_tuple = base is tuple and hasattr(record, "_fields")
        return base.__new__(record, *([values] if is_named_tuple else values))

    return type("Maker", (), {"__new__": make})


def _is_record(kind: type) -> bool:
    if issubclass(kind, enum.Enum | msgspec.Struct):
        return True
    if issubclass(kind, type) or hasattr(kind, "__del__") or kind.__reduce__ is not object.__reduce__:
        return False
    file = vars(sys.modules[kind.__module__]).get("__file__")
    if kind.__module__ in stand_ins or (
        file and not file.startswith(library_roots()) and "-packages" not in file
    ):
        return True  # the user's own
    restorer = getattr(kind, "__setstate__", None)
    return any(hasattr(kind, sign) for sign in _RECORD_SIGNS) and (
        restorer is None or f"{restorer.__module__}.".startswith(_SETS_FIELDS_ONLY)
    )
