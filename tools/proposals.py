#!/usr/bin/env python
from mmdet_anyshot.cli.proposals import main

if __name__ == '__main__':
    main()
