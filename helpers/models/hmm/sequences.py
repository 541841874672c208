"""Validate one sequence or many, in any of the forms that the estimators accept."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.numerics import validation
from helpers.numerics.arrays import Array


class Sequences(NamedTuple):
    x: Array  # (T,) or (T, d): all the steps, concatenated
    bounds: Array  # sequence s is x[bounds[s] : bounds[s + 1]]
    weights: Array | None = None  # of each sequence, in a subsample

    def get_step_weights(self) -> Any:
        """The weight (T,) of each step's sequence, or None."""
        if self.weights is None:
            return None
        return np.repeat(self.weights, np.diff(self.bounds))


def validate_vectors(
    model: Any, X: Any, lengths: Any, column_count: int | None, *, fitting: bool
) -> Sequences:
    """A float64 row for each step, of `column_count` values if that is known."""
    X, lengths = _concatenate(X, lengths, column_count)
    X = validation.validate_features(model, _to_rows(X), fitting=fitting)
    if column_count not in (None, X.shape[1]):
        raise ValueError(
            f"X has {X.shape[1]} columns; means_ or n_features specifies {column_count}."
        )
    return Sequences(X, _compute_bounds(lengths, len(X)))


def validate_symbols(X: Any, lengths: Any, alphabet_size: int | None) -> Sequences:
    """An integer for each step, below `alphabet_size` if that is known."""
    X, sizes = _concatenate(X, lengths, 1)
    x = np.asarray(_to_rows(X))
    if x.size == 0 or x.shape[1:] != (1,):
        raise ValueError(
            f"X must have a symbol for each step, in one column; got shape {x.shape}. "
            "Pass several sequences as a list."
        )
    x = x.ravel()
    if x.dtype.kind not in "biuf":
        raise ValueError(
            f"X must contain integers; got dtype {x.dtype}. Encode the symbols with "
            "np.unique(X, return_inverse=True)."
        )
    limit = validation.MAX_ARRAY_SIZE if alphabet_size is None else alphabet_size
    if x.dtype.kind == "f" or not 0 <= x.min() <= x.max() < limit:
        for step in np.flatnonzero(~((x >= 0) & (x < limit) & (x == np.round(x)))):
            remedy = "" if alphabet_size is None else " n_features sets the alphabet size."
            raise ValueError(
                f"X must contain integers from 0 to {limit - 1:,}; got symbol {x[step]} "
                f"at step {step}, counting from 0.{remedy}"
            )
    data = Sequences(np.ascontiguousarray(x, np.int64), _compute_bounds(sizes, len(x)))
    if lengths is None:
        _check_not_one_hot(data)
    return data


def validate_states(states: Any, data: Sequences, K: int | None = None) -> Array:
    """An integer for each step of `data`, concatenated or as a list of sequences."""
    z, lengths = _concatenate(states, None, 1)
    z = np.ravel(z)
    limit = K or validation.MAX_ARRAY_SIZE
    has_integer_per_step = len(z) == len(data.x) and z.dtype.kind in "iu"
    if not (has_integer_per_step and 0 <= z.min() <= z.max() < limit):
        raise ValueError(
            f"states must contain an integer from 0 to {limit - 1:,} for each of the "
            f"{len(data.x)} steps. Encode them by np.unique(states, return_inverse=True)."
        )
    if lengths is not None and not np.array_equal(lengths, np.diff(data.bounds)):
        raise ValueError("The sequences in states and in X differ in their lengths.")
    return z


def _concatenate(X: Any, lengths: Any, column_count: int | None) -> tuple[Any, Any]:
    """Join a list of sequences, and return their lengths. Other input is unchanged."""
    if lengths is not None or not isinstance(X, list | tuple) or not X or not np.ndim(X[0]):
        return X, lengths
    lengths = [len(item) for item in X]
    if np.ndim(X[0]) == 1 and len(set(lengths)) == 1 and _are_rows(X, column_count):
        return X, None
    parts = [_to_rows(item) for item in X]
    if all(hasattr(part, "columns") for part in parts):
        return pd.concat(parts), lengths  # matches the columns by name
    return np.concatenate([part for part in parts if len(part)] or parts), lengths


def _to_rows(sequence: Any) -> Any:
    if np.ma.isMaskedArray(sequence):
        sequence = np.ma.filled(sequence.astype(float), np.nan)
    return np.reshape(sequence, (-1, 1)) if np.ndim(sequence) == 1 else sequence


def _are_rows(items: Any, column_count: int | None) -> bool:
    """Whether flat lists of equal length are the rows of one sequence, or sequences."""
    count, length = len(items), len(items[0])
    if length == 1 or column_count is not None:
        return length <= 1 or column_count != 1
    if count == 1:
        return False
    raise ValueError(
        f"X could be {count} sequences of {length} numbers, or {count} steps of {length} "
        "features. For sequences pass [np.reshape(x, (-1, 1)) for x in X], and for steps "
        "pass np.array(X)."
    )


def _check_not_one_hot(data: Sequences) -> None:
    """Reject a list of sequences that could equally be one sequence of one-hot rows."""
    count, length = len(data.bounds) - 1, data.bounds[1]
    if min(count, length) == 1 or np.any(np.diff(data.bounds) != length):
        return
    if np.all(data.x.reshape(count, length).sum(axis=1) == 1):
        raise ValueError(
            f"X could be {count} sequences of {length} symbols, or {count} one-hot rows. "
            f"For sequences pass np.ravel(X) with lengths=[{length}] * {count}, and for "
            "one-hot rows pass np.argmax(X, axis=1)."
        )


def _compute_bounds(lengths: Any, T: int) -> Array:
    if lengths is None:
        return np.array([0, T])
    sizes = np.asarray(lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iuf" or np.any(sizes != np.round(sizes)):
        raise ValueError("lengths must be a list of integers, one for each sequence.")
    for index in np.flatnonzero((sizes < 1) | (sizes > T)):
        raise ValueError(f"lengths[{index}] must be from 1 to {T}; got {sizes[index]}.")
    if sizes.sum() != T:
        raise ValueError(f"lengths must sum to the {T} steps of X; got {sizes.sum()}.")
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
