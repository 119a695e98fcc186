"""Worker processes that start afresh, by ``forkserver`` or ``spawn``."""

import multiprocessing


def import_plugin_in_workers() -> None:
    """A worker that is sent only stock objects would import MMDetection without our patches.

    Each new process inherits this dictionary, and unpickles it before its target and arguments.
    Unpickling a function imports its package.
    """
    inherited = vars(multiprocessing.current_process())['_config']
    inherited['mmdet_anyshot'] = import_plugin_in_workers
