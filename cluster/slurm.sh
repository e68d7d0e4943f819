#!/bin/bash
# One swarm-ray command on a Ray cluster that lasts as long as this Slurm job. From the repository's
# root, with swarm-ray's environment active and visible to all nodes:
#
#   sbatch --nodes=4 --time=2:00:00 cluster/slurm.sh run data.csv --out my-run
#   sbatch --nodes=4 --time=2:00:00 cluster/slurm.sh resume my-run
#
#SBATCH --job-name=swarm-ray
#SBATCH --ntasks-per-node=1
# Ray listens on fixed ports, so two clusters cannot share a machine.
#SBATCH --exclusive
# Two minutes before the time limit the run saves itself, ready for `resume`.
#SBATCH --signal=B:TERM@120
set -euo pipefail

start_node=${START_NODE:-$PWD/cluster/start-node.sh}
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID
head=$(hostname):6379

srun --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" --cpu-bind=none \
    "$start_node" head --include-dashboard=false &
until [[ -s $RAY_TMPDIR/ray/ray_current_cluster ]]; do
    kill -0 $!
    sleep 1
done

# The run does not wait for the other nodes: each gets work as it joins.
if ((SLURM_JOB_NUM_NODES > 1)); then
    others=$((SLURM_JOB_NUM_NODES - 1))
    srun --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" --cpu-bind=none \
        "$start_node" worker "$head" &
fi

# Slurm ends the nodes when this command ends.
exec swarm-ray "$@" --address "$head"
