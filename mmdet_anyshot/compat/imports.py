"""Sparing the ``anyshot`` command the seconds that libraries spend importing what it never uses."""

import builtins
import importlib.util
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

_IMPORTERS = ('mmdet.', 'mmengine.', 'torchvision.')
# They do without these when they are not installed.
_OPTIONAL = (
    'mmengine._strategy.fsdp.',
    'seaborn.',
    'sklearn.',
    'torch.distributed.optim.',
    'transformers.',
)
# They only ever call what they take from these.
_ONLY_CALLED = (
    'matplotlib.patches.',
    'matplotlib.pyplot.',
    'mmengine.model.wrappers.fully_sharded_distributed.',
    'scipy.',
    'torch._dynamo.utils.',
)


class _Deferred:
    """A dotted name, which is imported when it is called."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> _Deferred:
        if attribute.startswith('_'):
            raise AttributeError(attribute)
        return _Deferred(f'{self._name}.{attribute}')

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return pkgutil.resolve_name(self._name)(*args, **kwargs)


@contextmanager
def needless_imports_skipped() -> Iterator[None]:
    """Only the ``_IMPORTERS`` are affected, so all other code still gets the real modules."""
    usual = builtins.__import__

    def sparing(
        name: str,
        globals: Mapping | None = None,
        locals: Mapping | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> Any:
        if globals and globals.get('__name__', '').startswith(_IMPORTERS):
            module = importlib.util.resolve_name('.' * level + name, globals['__package__'])
            if f'{module}.'.startswith(_OPTIONAL):
                raise ModuleNotFoundError(f'anyshot does without {module}', name=module)
            if f'{module}.'.startswith(_ONLY_CALLED):
                return _Deferred(module if fromlist else module.partition('.')[0])
        return usual(name, globals, locals, fromlist, level)

    with mock.patch.object(builtins, '__import__', sparing):
        yield
