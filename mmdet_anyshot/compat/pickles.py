"""Read pickles of arrays without running code from them."""

import codecs
import io
import pickle
from typing import Any

import numpy as np
from mmengine.structures import InstanceData

_NUMPY_PARTS = {
    'multiarray._reconstruct': lambda *_: np.empty(0),  # the pickle's state then fills it
    'multiarray.scalar': np.float64(0).__reduce__()[0],
    'numeric._frombuffer': np.empty(0).__reduce_ex__(5)[0],
}
_ALLOWED = {
    'numpy.ndarray': None,  # only ever passed to _reconstruct; calling it could read any memory
    'numpy.dtype': np.dtype,
    '_codecs.encode': lambda text, _: codecs.encode(text, 'latin1'),  # bytes, in protocol 2
    '__builtin__.bytes': lambda: b'',
    '__builtin__.set': set,
    'collections.OrderedDict': dict,
    'mmengine.structures.instance_data.InstanceData': InstanceData,
    **{f'numpy.{c}.{name}': part for c in ('core', '_core') for name, part in _NUMPY_PARTS.items()},
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (full_name := f'{module}.{name}') not in _ALLOWED:
            raise pickle.UnpicklingError(f'it needs {full_name}, and loading that could run code')
        return _ALLOWED[full_name]


def load_arrays(content: bytes) -> Any:
    """Plain containers and NumPy arrays. Anything else is an ``UnpicklingError``."""
    try:
        return _ArrayUnpickler(io.BytesIO(content)).load()
    except (EOFError, ValueError, TypeError, AttributeError, LookupError) as error:
        raise pickle.UnpicklingError(f'it is damaged: {error}') from error
