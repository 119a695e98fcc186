"""Let ``_base_ = 'mmdet::...'`` work where setuptools no longer ships pkg_resources."""

import importlib.resources
import importlib.util

import mmengine.config.config


def find_packages_without_pkg_resources() -> None:
    if importlib.util.find_spec('pkg_resources'):
        return
    vars(mmengine.config.config).update(
        is_installed=lambda package: importlib.util.find_spec(package) is not None,
        get_installed_path=lambda package: str(importlib.resources.files(package)),
    )
