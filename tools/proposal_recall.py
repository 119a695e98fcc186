#!/usr/bin/env python
from mmdet_anyshot.cli.proposal_recall import main

if __name__ == '__main__':
    main()
