#!/usr/bin/env bash
# Usage: dist_train.sh CONFIG PROCESSES [arguments of train.py]
# Across nodes, set NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
exec "$(dirname "$0")/_launch.sh" "${2:?usage: dist_train.sh CONFIG PROCESSES}" train.py "$1" "${@:3}"
