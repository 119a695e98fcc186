"""Read checkpoints without running code from them."""

import os
import pickle
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from mmengine.runner.checkpoint import CheckpointLoader
from mmengine.utils import apply_to

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.hub import model_file


def _inert(name: str) -> tuple[type, str]:
    """A class that takes the place of ``name`` in a pickle and does nothing."""

    class Inert:
        def __init__(self, *args: Any) -> None: ...

        def __setstate__(self, state: Any) -> None: ...

    return Inert, name


def _stock_contents() -> AbstractContextManager:
    """Allow arrays, and blank out the log history that stock checkpoints pickle."""
    array, scalar = np.empty(0).__reduce__()[0], np.float64(0).__reduce__()[0]
    allowed: list[Any] = [np.ndarray, np.dtype, *(type(np.dtype(code)) for code in '?Bilfd')]
    for core in ('numpy.core', 'numpy._core'):
        allowed += [
            (array, f'{core}.multiarray._reconstruct'),
            (scalar, f'{core}.multiarray.scalar'),
        ]
    allowed += map(_inert, ('builtins.getattr', 'mmengine.logging.history_buffer.HistoryBuffer'))
    return torch.serialization.safe_globals(allowed)


def drop_log_history(checkpoint: dict) -> None:
    """Keep only the plain part of ``message_hub``, which is all that resuming needs."""
    if hub := checkpoint.get('message_hub'):
        info = apply_to(hub['runtime_info'], lambda v: isinstance(v, np.generic), np.generic.item)
        hub.update(log_scalars={}, runtime_info=info, resumed_keys=dict.fromkeys(info, True))


def read_checkpoint(filename: str, map_location: Any = 'cpu') -> dict:
    path = os.path.expanduser(filename)
    if not os.path.isfile(path):
        raise FileNotFoundError(f'There is no checkpoint at {filename}.')
    try:
        if path.endswith('.safetensors'):
            return {'state_dict': safetensors.torch.load_file(path)}
        with _stock_contents():
            checkpoint = torch.load(path, map_location=map_location, weights_only=True)
    except pickle.UnpicklingError as error:
        raise AnyShotError(
            f'{filename} is not a checkpoint of plain weights, and loading it could run code. '
            'If you trust it, save its state_dict alone and load that.'
        ) from error
    except (RuntimeError, EOFError, OSError, safetensors.SafetensorError) as error:
        raise AnyShotError(
            f'{filename} is damaged or incomplete ({error}). Copy it again, or use an earlier one.'
        ) from error
    drop_log_history(checkpoint)
    checkpoint.get('meta', {}).pop('config', None)  # Runner.resume would execute it
    return checkpoint


def last_checkpoint(work_dir: str | Path) -> Path | None:
    """The checkpoint that MMEngine saved last, though the work directory has moved since."""
    pointer = Path(work_dir, 'last_checkpoint')
    if not pointer.is_file():
        return None
    saved = Path(pointer.read_text().strip())
    if (moved := Path(work_dir, saved.name)).is_file():
        return moved.absolute()
    if saved.is_file():  # the hook's out_dir is elsewhere
        return saved
    # A kill can empty the pointer, or fall between deleting an old checkpoint and pointing on.
    whole = [*Path(work_dir).glob('iter_*.pth'), *Path(work_dir).glob('epoch_*.pth')]
    return max(whole, key=os.path.getmtime).absolute() if whole else None


def read_hub_weights(filename: str, map_location: Any = None) -> dict:
    """Weights named ``hf://owner/model``, from Hugging Face."""
    return safetensors.torch.load_file(
        model_file(filename.removeprefix('hf://'), 'model.safetensors')
    )


def register_loaders() -> None:
    CheckpointLoader.register_scheme('hf://', read_hub_weights, force=True)
    CheckpointLoader.register_scheme('', read_checkpoint, force=True)
