#!/usr/bin/env bash
# Usage: slurm_test.sh PARTITION JOB_NAME CONFIG CHECKPOINT [arguments of test.py]
# Variables: GPUS, GPUS_PER_NODE (0 on CPU nodes), CPUS_PER_TASK, SRUN_ARGS.
set -euo pipefail
: "${4:?usage: slurm_test.sh PARTITION JOB_NAME CONFIG CHECKPOINT}"
exec "$(dirname "$0")/_slurm.sh" "$1" "$2" test.py "$3" "$4" "${@:5}"
