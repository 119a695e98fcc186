#!/usr/bin/env bash
# Starts PROCESSES ranks of one of the tools: _launch.sh PROCESSES TOOL [arguments]
set -euo pipefail
exec "${PYTHON:-python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" --node_rank="${NODE_RANK:-0}" --nproc_per_node="$1" \
    --master_addr="${MASTER_ADDR:-127.0.0.1}" --master_port="${PORT:-29500}" \
    "$(dirname "$0")/$2" "${@:3}" --launcher pytorch
