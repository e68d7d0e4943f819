#!/bin/bash
# One swarm-ray command on a Ray cluster that lasts as long as this Slurm job. From the repository's
# root, with swarm-ray's environment active and visible to all nodes:
#
#   sbatch --nodes=4 --time=2:00:00 cluster/slurm.sh run data.csv --out my-run
#   sbatch --nodes=4 --time=2:00:00 cluster/slurm.sh resume my-run
#
#SBATCH --job-name=swarm-ray
#SBATCH --ntasks-per-node=1
# Whole nodes: --exclusive alone gives all of their CPUs, but not all of their memory.
#SBATCH --exclusive
#SBATCH --mem=0
# Two minutes before the time limit the run saves itself, ready for `resume`.
#SBATCH --signal=B:TERM@120
set -euo pipefail

start_node=${START_NODE:-$PWD/cluster/start-node.sh}
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_TMPDIR=${RAY_TMPDIR:-/tmp}/ray-$SLURM_JOB_ID
# Slurm would give this one address to every node, and each must find its own.
unset NODE_IP

# A partition may put several jobs on a node in spite of --exclusive, so no port is fixed.
free_port() { python -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])'; }
export DASHBOARD_METRIC_PORT=0 AUTOSCALER_METRIC_PORT=0
any_ports=(--dashboard-agent-listen-port=0 --min-worker-port=0 --max-worker-port=0)

address_file=$RAY_TMPDIR/ray/ray_current_cluster
rm -f "$address_file" # a requeued job has the same id
srun --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" --cpu-bind=none \
    "$start_node" head --include-dashboard=false "${any_ports[@]}" \
    --port="$(free_port)" --ray-client-server-port="$(free_port)" &
until [[ -s $address_file ]]; do
    kill -0 $!
    sleep 1
done
head=$(<"$address_file")

# The run does not wait for the other nodes: each gets work as it joins.
if ((SLURM_JOB_NUM_NODES > 1)); then
    others=$((SLURM_JOB_NUM_NODES - 1))
    srun --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" --cpu-bind=none \
        "$start_node" worker "$head" "${any_ports[@]}" &
fi

# Slurm ends the nodes when this command ends.
exec swarm-ray "$@" --address "$head"
