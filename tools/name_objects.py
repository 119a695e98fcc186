#!/usr/bin/env python
from mmdet_anyshot.cli.name_objects import main

if __name__ == '__main__':
    main()
