#!/usr/bin/env python
from pathlib import Path

from mmdet_anyshot.cli.demo import main

if __name__ == '__main__':
    main(Path(__file__).parents[1] / 'configs/unit/unit_dinov2_scenes_k0.py')
