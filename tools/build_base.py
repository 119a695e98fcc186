#!/usr/bin/env python
from mmdet_anyshot.cli.build_base import main

if __name__ == '__main__':
    main()
