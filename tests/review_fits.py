"""Fits for the review page's tests. They run in another process, which must import them."""

import json
import os
import time
from pathlib import Path

import pytest
from helpers import shorten_fits

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.engine.progress import progress


def short(**arguments):
    with pytest.MonkeyPatch.context() as patch:
        shorten_fits(patch, dict(min=30), {'test_pipeline.1.tokens': 100})
        return anyshot.fit(**arguments)


def stalling(**arguments):
    """It says what it was asked, and dies as a killed process does if it is left to finish."""
    Path(arguments['out']).with_name('asked.json').write_text(json.dumps(arguments, default=str))
    for _ in progress(range(100), 'Stalling'):
        time.sleep(0.3)
        if Path(arguments['out']).with_name('die').exists():
            break
    os._exit(9)
