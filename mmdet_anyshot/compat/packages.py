"""How ``_base_ = 'mmdet::...'`` is found."""

import importlib.resources
import importlib.util

import mmengine.config.config
from mmengine.config.utils import _get_external_cfg_base_path, _get_external_cfg_path


def find_packages_without_pkg_resources() -> None:
    """Current setuptools no longer ships it."""
    if importlib.util.find_spec('pkg_resources'):
        return
    vars(mmengine.config.config).update(
        is_installed=lambda package: importlib.util.find_spec(package) is not None,
        get_installed_path=lambda package: str(importlib.resources.files(package)),
    )


def _config_path(package_path: str, name: str) -> str:
    try:
        return _get_external_cfg_base_path(package_path, name)
    except FileNotFoundError:
        return _get_external_cfg_path(package_path, name)


def find_configs_by_path_first() -> None:
    """MMEngine would parse a hundred model lists for each base, before it tries the path."""
    vars(mmengine.config.config).update(_get_external_cfg_path=_config_path)
