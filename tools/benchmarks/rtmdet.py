"""Stock RTMDet-s at 640 pixels, untrained, as a command: FOLDER OUT_DIR DEVICE."""

import sys
from importlib.resources import files

import mmdet_anyshot  # noqa: F401  (MMDetection needs its patches on mmcv-lite)

# isort: split
from mmdet.apis import DetInferencer
from mmengine.config import Config

_CONFIG = '.mim/configs/rtmdet/rtmdet_s_8xb32-300e_coco.py'


def main(folder: str, out: str, device: str) -> None:
    cfg = Config.fromfile(str(files('mmdet') / _CONFIG))
    # Untrained, every anchor would go to NMS. With none, it is a little faster than a trained one.
    cfg.model.test_cfg.score_thr = 1.0
    detector = DetInferencer(cfg, device=device, show_progress=False)
    detector(folder, out_dir=out, no_save_vis=True, no_save_pred=False)


if __name__ == '__main__':
    main(*sys.argv[1:])
