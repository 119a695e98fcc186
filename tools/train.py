#!/usr/bin/env python
from mmdet_anyshot.cli.train import main

if __name__ == '__main__':
    main()
