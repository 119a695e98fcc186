"""Pretrained models on Hugging Face."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache


def model_file(model: str, name: str) -> Path:
    """A file of a local model folder or a Hugging Face model. Once fetched, it needs no network."""
    if Path(model).is_dir():
        return Path(model) / name
    fetched = try_to_load_from_cache(model, name)
    return Path(fetched if isinstance(fetched, str) else hf_hub_download(model, name))
