"""Check arguments, and raise a ValueError that names the parameter and its value.

The neural models need only the checks of scalars, so the functions that use scikit-learn,
SciPy or pandas import them. They take seconds to load.
"""

from __future__ import annotations

from collections.abc import Collection
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from helpers.numerics.arrays import Array, Seed

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

MAX_ABS_VALUE = 1e50
MAX_ARRAY_SIZE = 2**30


class Domain(NamedTuple):
    """The values that X may contain, and the remedy to suggest for any other."""

    low: float
    high: float | Array  # for a dense X, it may differ between columns
    integer: bool
    remedy: str


REALS = Domain(
    -MAX_ABS_VALUE, MAX_ABS_VALUE, False, f"Values must lie within ±{MAX_ABS_VALUE:g}."
)


def validate_features(estimator: BaseEstimator, X: Any, *, fitting: bool) -> Array:
    """X as a float64 matrix, with NaN allowed only where the estimator's tags allow it."""
    from sklearn.utils.validation import check_is_fitted

    if not fitting:
        check_is_fitted(estimator)
    X = np.asarray(validate_matrix(estimator, X, fitting=fitting), np.float64)
    check_domain(estimator, X, REALS)
    return X


def validate_matrix(
    estimator: BaseEstimator, X: Any, *, fitting: bool, accept_sparse: bool = False
) -> Any:
    """X as a numeric array or CSR matrix of any dtype, with its values unchecked.

    The number and names of the columns are recorded if `fitting`, and checked otherwise.
    scikit-learn's validation takes longer than a small fit, so it is called only for input
    that must be converted or rejected.
    """
    import pandas as pd
    from scipy import sparse
    from sklearn.utils.validation import check_array, validate_data

    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    matrix = X.to_numpy() if isinstance(X, pd.DataFrame) and not hasattr(X, "sparse") else X
    is_csr = accept_sparse and sparse.issparse(matrix) and matrix.format == "csr"
    is_2d = (type(matrix) is np.ndarray or is_csr) and matrix.ndim == 2
    if not (is_2d and matrix.dtype.kind in "biuf" and all(matrix.shape)):
        matrix = check_array(
            X,
            "csr" if accept_sparse else False,
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
    if fitting and matrix is X:
        estimator.n_features_in_ = matrix.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    elif fitting or not _has_fitted_columns(estimator, X, matrix.shape[1]):
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
    return matrix


def check_domain(
    estimator: BaseEstimator, X: Any, domain: Domain, first_row: int = 0
) -> None:
    """Reject values outside `domain`, and NaN unless the estimator's tags allow it.

    X is an array or CSR matrix: the rows of the user's X that begin at `first_row`.
    """
    from scipy import sparse

    values = X.data if sparse.issparse(X) else X
    if values.size == 0 or _is_in_domain(values, domain):
        return
    values = values.astype(np.float64, copy=False)
    if not estimator.__sklearn_tags__().input_tags.allow_nan:
        remedy = "Drop or fill in the rows with NaN."
        check_values(estimator, X, np.isnan(values), remedy, first_row)
    if domain.low == 0:  # scikit-learn's estimator checks match this phrase
        phrase = f"Negative values in data passed to {type(estimator).__name__} (input X)."
        check_values(estimator, X, values < 0, f"{phrase} {domain.remedy}", first_row)
    invalid = (values < domain.low) | (values > domain.high)
    if domain.integer:
        invalid |= values > np.floor(values)
    check_values(estimator, X, invalid, domain.remedy, first_row)


def check_values(
    estimator: BaseEstimator, X: Any, bad: Array, remedy: str, first_row: int = 0
) -> None:
    """Name the first value that the mask `bad` marks: in X, or in `X.data` if X is CSR."""
    if not bad.any():
        return
    from scipy import sparse

    index = int(bad.argmax())
    if sparse.issparse(X):
        row, column = X.indptr.searchsorted(index, "right") - 1, X.indices[index]
    else:
        row, column = divmod(index, X.shape[1])
    raise ValueError(
        f"X holds {float(X[row, column]):.15g} in row {first_row + row}, "
        f"{describe_column(estimator, column)}, counting from 0. {remedy}"
    )


def describe_column(estimator: BaseEstimator, column: int) -> str:
    """The column's index, and its name if the estimator was fitted to a DataFrame."""
    names = getattr(estimator, "feature_names_in_", None)
    return f"column {column}" + ("" if names is None else f" ({names[column]!r})")


def check_column_ranges(X: Array) -> None:
    """Reject a column whose variance would underflow."""
    widths = np.ptp(X, axis=0)
    for column in np.flatnonzero((widths > 0) & (widths < 1 / MAX_ABS_VALUE)):
        raise ValueError(
            f"Column {column} varies by only {widths[column]:g}, and the limit is "
            f"{1 / MAX_ABS_VALUE:g}. Change its units."
        )


def make_rng(random_state: Seed) -> np.random.Generator:
    """A generator from anything that scikit-learn or NumPy accepts as a seed."""
    from sklearn.utils import check_random_state

    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(random_state)


def check_positive_integers(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, Integral) or int(value) < 1:
            raise ValueError(f"{name} must be an integer ≥ 1; got {value!r}.")


def check_non_negative_integers(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, Integral) or int(value) < 0:
            raise ValueError(f"{name} must be an integer ≥ 0; got {value!r}.")


def check_non_negative(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
            raise ValueError(f"{name} must be a finite number ≥ 0; got {value!r}.")


def check_positive(**values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, Real) or not 0 < float(value) < np.inf:
            raise ValueError(f"{name} must be a finite number > 0; got {value!r}.")


def check_choice(choices: Collection[str], **values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"{name} must be one of {list(choices)}; got {value!r}.")


def check_array_size(name: str, element_count: int) -> None:
    if element_count > MAX_ARRAY_SIZE:
        raise ValueError(
            f"{name} would have {element_count:,} elements; "
            f"the limit is {MAX_ARRAY_SIZE:,}."
        )


def validate_parameter(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    array = np.array(value, dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}; got {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or inf.")
    return array


def get_fitted_array(estimator: Any, name: str, shape: tuple[int, ...]) -> Array:
    """A fitted attribute that a user may have assigned. Kernels do not check bounds."""
    array = np.asarray(getattr(estimator, name), dtype=np.float64)
    try:
        return array if array.shape == shape else np.broadcast_to(array, shape).copy()
    except ValueError:
        raise ValueError(f"{name} must have shape {shape}; got {array.shape}.") from None


def _has_fitted_columns(estimator: BaseEstimator, X: Any, column_count: int) -> bool:
    expected_count = getattr(estimator, "n_features_in_", column_count)
    expected_names = list(getattr(estimator, "feature_names_in_", ()))
    names = list(getattr(X, "columns", ()))
    return column_count == expected_count and names == expected_names


def _is_in_domain(values: Array, domain: Domain) -> bool:
    """False if there is a NaN. Usually it takes a minimum, a maximum and no mask."""
    if domain.integer and values.dtype.kind == "f" and (values > np.floor(values)).any():
        return False
    if isinstance(domain.high, np.ndarray):
        return domain.low <= float(values.min()) and bool((values <= domain.high).all())
    return domain.low <= float(values.min()) and float(values.max()) <= domain.high
