"""Frozen records as the nested dictionaries of arrays that AnnData stores, and back."""

import dataclasses
import typing
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

Record = TypeVar("Record")


def to_tree(record: Any) -> dict[str, Any]:
    """Fields that are None are left out."""
    values = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return {name: _store(value) for name, value in values.items() if value is not None}


def from_tree(kind: type[Record], tree: dict[str, Any]) -> Record:
    """Rebuild a record by its annotations. A missing field is a KeyError unless it may be None."""
    values = {}
    for name, annotation in typing.get_type_hints(kind).items():
        options = typing.get_args(annotation)
        if type(None) in options:
            values[name] = _restore(options[0], tree[name]) if name in tree else None
        else:
            values[name] = _restore(annotation, tree[name])
    return kind(**values)


def _store(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return to_tree(value)
    if isinstance(value, tuple) and any(map(dataclasses.is_dataclass, value)):
        return {str(place): to_tree(record) for place, record in enumerate(value)}
    if isinstance(value, str | bool | int | float) or sparse.issparse(value):
        return value
    array = np.asarray(value)
    return array.astype(object) if array.dtype.kind == "U" else array


def _restore(annotation: Any, stored: Any) -> Any:
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return from_tree(annotation, stored)
    if typing.get_origin(annotation) is tuple:
        if dataclasses.is_dataclass(item := typing.get_args(annotation)[0]):
            return tuple(_restore(item, stored[str(place)]) for place in range(len(stored)))
        return tuple(np.asarray(stored).tolist())
    if annotation in (str, bool, int, float, sparse.csr_array):
        return annotation(stored)
    array = np.asarray(stored)
    return array.astype(str) if array.dtype == object else array
