"""How MMEngine and MMDetection find packages, and ``_base_ = 'mmdet::...'`` in them."""

import importlib.resources
import importlib.util
import pkgutil

import mmengine.config.config
from mmengine.config.utils import _get_external_cfg_base_path, _get_external_cfg_path


def supply_find_loader() -> None:
    """Python 3.14 removed it. MMEngine and mmcv ask only whether it finds ``mmcv._ext``."""
    vars(pkgutil).setdefault('find_loader', importlib.util.find_spec)


def find_packages_without_pkg_resources() -> None:
    """Current setuptools no longer ships it."""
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
