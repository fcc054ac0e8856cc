"""Run the Python export against its model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from treewright.export.python import export_python
from treewright.fitted import model_of
from treewright.verify.report import Report, compare
from treewright.verify.rows import Rows, boundary_rows
from treewright.verify.sources import check_source

_ROWS_AT_ONCE = 4096


def verify_python(model: Any, X: Any = None, *, source: str | None = None) -> Report:
    """Run the exported module, and compare `predict` and `predict_proba` with the model's.

    The rows reach each leaf, sit on and beside each threshold, and have missing and unseen values.

    Parameters
    ----------
    model : estimator
        A fitted tree of treewright or scikit-learn, a rule set, or a boosted model.
    X : table, optional
        More rows to check, as `predict` takes them.
    source : str, optional
        The module to check, such as a copy exported earlier; by default a new export. It is
        executed in this process, so pass only code that you trust.

    Returns
    -------
    Report
        True if no row differs. An exception that a row raises is reported as its answer.
    """
    check_source(source)
    fitted = model_of(model)
    rows = boundary_rows(fitted, X, untested=source is not None)
    module: dict[str, Any] = {"__name__": "exported"}
    text = export_python(model) if source is None else source
    try:
        exec(compile(text, "<exported>", "exec", dont_inherit=True), module)
    except Exception as error:
        raise RuntimeError(f"The module cannot be imported: {error!r}. Export it again.") from error
    functions = ["predict", "predict_proba"] if fitted.classes else ["predict"]
    if absent := [name for name in functions if name not in module]:
        raise ValueError(f"The source has no {absent[0]}(), so it is no export of this model.")

    def answer(row: list[Any]) -> list[Any]:
        try:
            results = [module[name](row) for name in functions]
            labels, *shares = results if fitted.n_outputs > 1 else [[r] for r in results]
            return [*labels, *(share for each in shares for output in each for share in output)]
        except Exception as error:
            return [error.with_traceback(None)]

    return compare("Python", rows, map(answer, _full_rows(rows)), rows.expected(proba=True))


def _full_rows(rows: Rows) -> Iterator[list[Any]]:
    """One list, filled again for each row: a wide model tests few of its features."""
    row: list[Any] = [None] * rows.model.schema.n_features
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        columns = rows.values(slice(start, start + _ROWS_AT_ONCE))
        for at in range(min(_ROWS_AT_ONCE, len(rows) - start)):
            for feature, column in columns.items():
                row[feature] = column[at]
            yield row
