"""NumPy arrays as the C library's tensors, and back."""

from __future__ import annotations

import ctypes
from typing import Any

from . import _library
from ._errors import UsageError

# The dtypes for which NumPy has another name. A quantized type is stored as its integer.
_NUMPY_NAMES = {"half": "float16", "float": "float32", "double": "float64"}
_GRAFT_NAMES = {numpy_name: name for name, numpy_name in _NUMPY_NAMES.items()}


def borrow(value: Any) -> _library.Tensor:
    """A tensor that points into the array, and keeps it alive."""
    import numpy as np

    array = np.asarray(value, object if _holds_text(value) else None)
    memory: Any
    if array.dtype.kind in "OSU":
        if not all(isinstance(item, (str, bytes)) for item in array.flat):
            raise UsageError("an array holds either numbers or strings")
        texts = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
        memory = (_library.Text * len(texts))(*(_library.Text(text, len(text)) for text in texts))
        dtype, address = "string", ctypes.addressof(memory)
    else:
        memory = np.require(array, array.dtype.newbyteorder("="), "C")
        dtype, address = _GRAFT_NAMES.get(array.dtype.name, array.dtype.name), memory.ctypes.data
    dims = (ctypes.c_int64 * array.ndim)(*array.shape)
    tensor = _library.Tensor(dtype.encode(), array.ndim, dims, address, array.size)
    tensor.memory = memory
    return tensor


def copy(tensor: _library.Tensor) -> Any:
    """An array of the tensor's elements. NumPy has no bfloat16, so that becomes float32."""
    import numpy as np

    name, shape = tensor.dtype.decode(), tensor.dims[: tensor.rank]
    if name == "string":
        texts = ctypes.cast(tensor.data, ctypes.POINTER(_library.Bytes))[: tensor.count]
        stored = np.array([text.copy() for text in texts] or [b""], object)
    elif name == "bfloat16":
        stored = (_view(tensor, "uint16").astype(np.uint32) << 16).view(np.float32)
    else:
        stored = _view(tensor, _NUMPY_NAMES.get(name, name.lstrip("q")))
    # The last element that is stored stands for the rest.
    array = np.full(shape, stored[-1] if stored.size else 0, stored.dtype)
    array.reshape(-1)[: tensor.count] = stored[: tensor.count]
    return array


def _view(tensor: _library.Tensor, dtype: str) -> Any:
    import numpy as np

    size = tensor.count * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(tensor.data or 0), dtype)


def _holds_text(value: Any) -> bool:
    """NumPy's own string types would drop a string's final NULs."""
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    return isinstance(value, (str, bytes))
