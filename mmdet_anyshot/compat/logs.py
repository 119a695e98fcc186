"""The log files that MMEngine leaves open."""

import logging
from pathlib import Path

from mmengine.logging import MMLogger


def close_logs_in(folder: Path) -> None:
    """Windows deletes no folder while a file in it is open."""
    for logger in MMLogger._instance_dict.values():
        for handler in list(logger.handlers):
            is_file = isinstance(handler, logging.FileHandler)
            if is_file and Path(handler.baseFilename).is_relative_to(folder):
                logger.removeHandler(handler)
                handler.close()
