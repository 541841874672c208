"""Describe and compare the container, dtype and device of a task's return value.

Equal numbers are not enough: the experiment passes the value on to NumPy or PyTorch.
"""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

# A phrase for the student, or for a tuple or list the descriptions of its items.
# A single item stands for any number of items of that type.
ReturnType = str | list["ReturnType"]

INTEGER, FLOAT = "an integer", "a float"
INTEGER_ARRAY, FLOAT_ARRAY = "a NumPy array of integers", "a NumPy array of floats"
BOOLEAN_ARRAY = "a NumPy array of booleans"
TENSOR_LIKE_INPUT = "a tensor with the dtype and device of its input"
OTHER = "an object of type "
ARRAY_TYPES = {"b": BOOLEAN_ARRAY, "i": INTEGER_ARRAY, "u": INTEGER_ARRAY, "f": FLOAT_ARRAY}
ITEM_TYPES = {BOOLEAN_ARRAY: INTEGER, INTEGER_ARRAY: INTEGER, FLOAT_ARRAY: FLOAT}
PROMOTIONS = {INTEGER: FLOAT, INTEGER_ARRAY: FLOAT_ARRAY}


def describe_type(value: Any, arguments: Iterable[Any]) -> ReturnType:
    """`arguments` are those of the call that returned `value`."""
    if isinstance(value, list | tuple):
        items = [describe_type(item, arguments) for item in value]
        return items[:1] if all(item == items[0] for item in items) else items
    if _is_tensor(value):
        return _describe_tensor(value, arguments)
    if isinstance(value, int | float | np.generic) or type(value) is np.ndarray:
        array = np.asarray(value)
        if array_type := ARRAY_TYPES.get(array.dtype.kind):
            return array_type if array.ndim else ITEM_TYPES[array_type]
    return OTHER + type(value).__name__


def find_type_mismatch(actual: ReturnType, accepted: list[ReturnType]) -> str:
    """A message if `actual` can replace none of `accepted`, or else an empty string."""
    sequences = [option for option in accepted if isinstance(option, list) and option]
    if isinstance(actual, list) and (sequences or actual in accepted):
        length = max(map(len, [actual, *sequences]))
        for index in range(length if actual else 0):
            options = [_get_item(sequence, index) for sequence in sequences]
            if mismatch := find_type_mismatch(_get_item(actual, index), options):
                return mismatch
        return ""
    if isinstance(actual, str) and any(_can_replace(actual, e) for e in accepted):
        return ""
    actual, expected = (
        name if isinstance(name, str) else "a tuple or list"
        for name in (actual, accepted[0])
    )
    return f"The values are right, but it returned {actual} where {expected} is expected."


def _can_replace(actual: str, expected: ReturnType) -> bool:
    if isinstance(expected, list):  # an array unpacks into its items or its rows
        return actual in ITEM_TYPES and all(
            _can_replace(ITEM_TYPES[actual], item) or _can_replace(actual, item)
            for item in expected
        )
    return (
        expected in (actual, PROMOTIONS.get(actual))
        or (actual == TENSOR_LIKE_INPUT and expected.startswith("a torch.float"))
        or (actual.startswith(OTHER) and expected.startswith(OTHER))
    )


def _get_item(sequence: list[ReturnType], index: int) -> ReturnType:
    return sequence[min(index, len(sequence) - 1)]


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _describe_tensor(tensor: Any, arguments: Iterable[Any]) -> str:
    inputs = [x for x in arguments if _is_tensor(x) and x.is_floating_point()]
    # A float tensor of no dimensions does not change the dtype of what it multiplies.
    is_scalar = tensor.is_floating_point() and not tensor.ndim
    if (
        inputs
        and tensor.device == inputs[0].device
        and (is_scalar or tensor.dtype == inputs[0].dtype)
    ):
        return TENSOR_LIKE_INPUT
    return f"a {tensor.dtype} tensor on {tensor.device.type}"
