#!/usr/bin/env bash
# Usage: slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [arguments of train.py]
# Variables: GPUS, GPUS_PER_NODE (0 on CPU nodes), CPUS_PER_TASK, SRUN_ARGS.
set -euo pipefail
: "${4:?usage: slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR}"
exec "$(dirname "$0")/_slurm.sh" "$1" "$2" train.py "$3" --work-dir "$4" "${@:5}"
