"""The timeouts of Hugging Face's client."""

from huggingface_hub import constants

_LONGEST_WAIT = 24 * 24 * 3600  # seconds; epoll takes its milliseconds in 31 bits


def bound_timeouts() -> None:
    """Behind a slow mirror people set them to years, with which httpcore2 fails to connect."""
    for name in ('HF_HUB_ETAG_TIMEOUT', 'HF_HUB_DOWNLOAD_TIMEOUT'):
        setattr(constants, name, min(getattr(constants, name), _LONGEST_WAIT))
