"""From read-only views to things that can be written."""

import copy
import warnings
from typing import TYPE_CHECKING, Any, TypeVar, overload

if TYPE_CHECKING:
    import torch

_T = TypeVar("_T")


@overload
def writable(value: memoryview) -> bytearray: ...
@overload
def writable(value: _T) -> _T: ...
def writable(value: Any) -> Any:
    """A private copy of a view, an array, a frame, or any container of arrays and frames."""
    return bytearray(value) if isinstance(value, memoryview) else copy.deepcopy(value)


def to_torch(array: Any, *, copy: bool = True) -> "torch.Tensor":
    """A tensor with the values of a NumPy array, or of anything that NumPy takes for one.

    With `copy=False` it shares the store's memory and keeps that alive. Torch has no read-only
    tensors, so changing such a one in place kills the process with a segmentation fault.
    """
    import numpy
    import torch

    values = numpy.asarray(array)
    if copy:
        return torch.from_numpy(values.astype(values.dtype.newbyteorder("="), order="K"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(values)
