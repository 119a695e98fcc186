#!/usr/bin/env bash
# Starts one of the tools as Slurm tasks: _slurm.sh PARTITION JOB_NAME TOOL [arguments]
# GPUS counts the tasks, as in MMDetection. On CPU nodes set GPUS_PER_NODE=0.
set -euo pipefail
tasks="${GPUS:-8}"
gpus_per_node="${GPUS_PER_NODE:-$((tasks < 8 ? tasks : 8))}"
if ((gpus_per_node)); then
    resources=(--gres="gpu:$gpus_per_node" --ntasks-per-node="$gpus_per_node")
else
    resources=(${TASKS_PER_NODE:+--ntasks-per-node="$TASKS_PER_NODE"})
    export CUDA_VISIBLE_DEVICES='' OMP_NUM_THREADS="${OMP_NUM_THREADS:-${CPUS_PER_TASK:-5}}"
fi
# SRUN_ARGS and PY_ARGS each hold several words.
exec srun -p "$1" --job-name="$2" --ntasks="$tasks" --cpus-per-task="${CPUS_PER_TASK:-5}" \
    ${resources[@]+"${resources[@]}"} --kill-on-bad-exit=1 ${SRUN_ARGS:-} \
    "${PYTHON:-python}" -u "$(dirname "$0")/$3" "${@:4}" ${PY_ARGS:-} --launcher slurm
