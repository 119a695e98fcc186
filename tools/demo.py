#!/usr/bin/env python
from mmdet_anyshot.cli.demo import main

if __name__ == '__main__':
    main()
