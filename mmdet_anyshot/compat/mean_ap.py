"""MMDetection's ``eval_map``, within this process."""

from multiprocessing.pool import ThreadPool
from typing import Any
from unittest import mock

from mmdet.evaluation.functional import mean_ap


def eval_map(*args: Any, **kwargs: Any) -> tuple[float, list[dict]]:
    """Each worker process would take longer to import MMDetection than the scoring takes."""
    with mock.patch.object(mean_ap, 'Pool', ThreadPool):
        return mean_ap.eval_map(*args, **kwargs, nproc=1)
