#!/usr/bin/env bash
# Usage: dist_test.sh CONFIG CHECKPOINT PROCESSES [arguments of test.py]
# Across nodes, set NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
exec "$(dirname "$0")/_launch.sh" "${3:?usage: dist_test.sh CONFIG CHECKPOINT PROCESSES}" test.py "$1" "$2" "${@:4}"
