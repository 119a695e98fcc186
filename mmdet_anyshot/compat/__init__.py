"""The only place that touches the internals of mmcv, mmengine or mmdet."""

import importlib
import importlib.util


def _require_stack() -> None:
    missing = [name for name in ('mmengine', 'mmcv', 'mmdet') if not importlib.util.find_spec(name)]
    if missing:
        raise ImportError(
            f'mmdet_anyshot needs {", ".join(missing)}. Install it again with its mm extra, '
            'as in: pip install ".[mm]"'
        )
    try:
        importlib.import_module('cv2')
    except ImportError as error:
        raise ImportError(
            f'OpenCV does not load ({error}). Install its headless build: pip uninstall -y '
            'opencv-python && pip install --force-reinstall opencv-contrib-python-headless'
        ) from error


def prepare_stack() -> None:
    """Make stock MMDetection work on current Python and PyTorch. Compiled ops are left alone."""
    _require_stack()
    from mmdet_anyshot.compat import checkpoints, device, downloads, openmp, ops, packages, workers

    device.avoid_mps()
    downloads.bound_timeouts()
    openmp.keep_thread_teams_whole()
    ops.supply_missing_ops()
    packages.supply_find_loader()
    packages.find_packages_without_pkg_resources()
    packages.find_configs_by_path_first()
    checkpoints.register_loaders()
    workers.import_plugin_in_workers()
