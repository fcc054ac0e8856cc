"""Reading a whole table, for training and for prediction."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from treewright.schema import ColumnType, Schema
from treewright.tables.arrays import check_shape, is_readable, make_readable, objects_to_floats
from treewright.tables.columns import Labels
from treewright.tables.encoding import Request, encode_cells, encode_column, learn_column
from treewright.tables.names import listed_columns, match_columns
from treewright.tables.sparse import canonical
from treewright.tables.table import Table, open_table
from treewright.tables.unparsed import unparsed
from treewright.threads import thread_count

Values: TypeAlias = NDArray[Any] | list[NDArray[Any]] | sparse.csc_array | sparse.csr_array

# Up to this many rows, Python values are quicker to convert than an array for each column.
_ROWS_BY_VALUE = 16
_ROWS_FOR_THREADS = 30_000
_MOST_NAMED = 10  # columns in one error


class SparseLevelsError(ValueError, NotImplementedError):
    """Bad input to us, and not implemented to code that was written for scikit-learn."""


def n_rows(values: Values) -> int:
    """The number of rows that were read."""
    return len(values[0]) if isinstance(values, list) else values.shape[0]


def read_training_table(
    X: Any, categorical_features: Any, n_jobs: int | None = 1
) -> tuple[Schema, Values]:
    """Learn the columns of X and convert them. Sparse input comes back as canonical CSC."""
    if sparse.issparse(X):
        return _read_sparse_training_table(X, categorical_features)
    table = open_table(X)
    n_columns = table.shape[1]
    listed = listed_columns(categorical_features, table.names, n_columns)
    if table.block is not None and not listed:
        return Schema(n_columns, table.names, ColumnType(dtype=table.block.dtype.name)), table.block

    if categorical_features is None:
        otherwise = Request.NO_CATEGORIES
    elif isinstance(categorical_features, str):
        otherwise = Request.FROM_DTYPE
    else:
        otherwise = Request.UNLISTED

    def learn(index: int) -> tuple[ColumnType, NDArray[Any], bool] | Exception:
        request = Request.LISTED if index in listed else otherwise
        try:
            column = table.column(index)
            is_text = isinstance(column, Labels) and not column.categorical and index not in listed
            return *learn_column(column, request, table.typed), is_text
        except (TypeError, ValueError) as error:
            return error

    if table.shape[0] < _ROWS_FOR_THREADS or (n_threads := thread_count(n_jobs)) == 1:
        learnt = list(map(learn, range(n_columns)))
    else:
        with ThreadPoolExecutor(n_threads) as pool:  # hashing text releases the GIL
            learnt = list(pool.map(learn, range(n_columns)))
    types, values, doubts = [], [], {}
    errors: dict[int, Exception] = {}
    for index, outcome in enumerate(learnt):
        if isinstance(outcome, Exception):
            errors[index] = outcome
            if len(errors) == _MOST_NAMED:
                break
            continue
        column_type, numbers, is_text = outcome
        types.append(column_type)
        values.append(numbers)
        if is_text and (doubt := unparsed(column_type.levels)):
            doubts[index] = doubt
    if errors:
        first, *others = errors
        raise _in_column(errors[first], table, first, others) from errors[first]
    for index, doubt in doubts.items():
        warnings.warn(
            f"Column {_name(table, index)} of X {doubt}, so it is read as a category with no "
            "order, and a new value will count as missing. Convert it, or list it in "
            "categorical_features if that is what you mean.",
            UserWarning,
            stacklevel=2,
        )
    return _schema(table.names, types), values


def _read_sparse_training_table(X: Any, categorical_features: Any) -> tuple[Schema, Values]:
    check_shape(X.shape)
    if listed_columns(categorical_features, None, X.shape[1]):
        raise SparseLevelsError(
            "Categorical features are not supported with sparse input. Pass an array or a data "
            "frame, or leave categorical_features out."
        )
    matrix = canonical(X, "csc")
    dtype = make_readable(np.empty(0, X.dtype)).dtype
    return Schema(X.shape[1], common_type=ColumnType(dtype=dtype.name)), matrix


def _schema(names: tuple[str, ...] | None, types: list[ColumnType]) -> Schema:
    numeric = Counter(column_type for column_type in types if column_type.kind == "number")
    common = numeric.most_common(1)[0][0] if numeric else ColumnType()
    others = {index: other for index, other in enumerate(types) if other != common}
    return Schema(len(types), names, common, others)


def read_table(
    X: Any,
    schema: Schema,
    needed: Sequence[int] | NDArray[np.integer[Any]] | None = None,
    estimator_name: str = "the model",
) -> Values:
    """Convert X to the features of `schema`, in order. Sparse input comes back as canonical CSR.

    Features that `needed` does not list must be present, but may come back as zeros.
    """
    encoded = _first_encoded(schema)
    if type(X) is np.ndarray and encoded is None and is_readable(X):
        check_shape(X.shape)
        match_columns(None, X.shape[1], schema, estimator_name)
        return X
    if sparse.issparse(X):
        return _read_sparse_table(X, schema, estimator_name)
    table = open_table(X)
    positions = match_columns(table.names, table.shape[1], schema, estimator_name)
    if encoded is None and (block := table.as_numbers()) is not None:
        return block if positions is None else block[:, positions]

    features = range(schema.n_features) if needed is None else np.asarray(needed).tolist()
    cells = table.cells if table.shape[0] <= _ROWS_BY_VALUE else None
    found: dict[int, Any] = {}
    for feature in features:
        index = feature if positions is None else positions[feature]
        column_type = schema.type_of(feature)
        numbers: Any = cells and encode_cells(cells(index), column_type)
        try:
            found[feature] = numbers or encode_column(table.column(index), column_type, table.typed)
        except (TypeError, ValueError) as error:
            raise _in_column(error, table if table.names else schema, index) from error
    if cells:
        columns = np.zeros((schema.n_features, table.shape[0]))
        if found:
            columns[features] = objects_to_floats(list(found.values()))
        return columns.T if encoded is None else list(columns)
    zeros = np.broadcast_to(0.0, table.shape[0])
    return [found.get(feature, zeros) for feature in range(schema.n_features)]


def _read_sparse_table(X: Any, schema: Schema, estimator_name: str) -> Values:
    check_shape(X.shape)
    match_columns(None, X.shape[1], schema, estimator_name)
    if (encoded := _first_encoded(schema)) is not None:
        raise SparseLevelsError(
            f"Column {schema.feature(encoded).name!r} was not a plain number in training, "
            "so sparse input cannot hold it. Pass an array or a data frame."
        )
    matrix: Values = canonical(X, "csr")
    return matrix


def is_plain(schema: Schema) -> bool:
    """Whether an array of numbers needs neither conversion nor a warning about names."""
    return schema.names is None and _first_encoded(schema) is None


def _first_encoded(schema: Schema) -> int | None:
    """A feature whose values are not their own numbers, if there is one."""
    for index, column_type in schema.types.items():
        if column_type.kind != "number":
            return index
    return None if schema.common_type.kind == "number" else 0


def _name(source: Table | Schema, index: int) -> str:
    return repr(index if source.names is None else source.names[index])


def _in_column(
    error: Exception, source: Table | Schema, index: int, others: Sequence[int] = ()
) -> Exception:
    message = f"Cannot read column {_name(source, index)} of X: {error}"
    if others:
        message += f" Also unreadable: {', '.join(_name(source, each) for each in others)}."
    return TypeError(message) if isinstance(error, TypeError) else ValueError(message)
