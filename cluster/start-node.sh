#!/bin/sh
# Start one Ray node in the foreground. SIGTERM stops it, and no other Ray on this machine.
#
#   start-node.sh head [RAY START OPTION]...
#   start-node.sh worker HEAD_HOST:6379 [RAY START OPTION]...
#
# NODE_IP is this machine's address on the cluster's network; by default, that of its host name.
# The token comes from RAY_AUTH_TOKEN, the file RAY_AUTH_TOKEN_PATH, or ~/.ray/auth_token.
set -eu

fail() {
    echo "start-node.sh: $1" >&2
    exit 2
}

case "${1:-}:${2:-}" in
    head:* | worker:?*) role=$1 && shift ;;
    *) fail "say 'head', or 'worker HEAD_HOST:6379'" ;;
esac

export RAY_AUTH_MODE=token
if [ -z "${RAY_AUTH_TOKEN:-}" ]; then
    export RAY_AUTH_TOKEN_PATH="${RAY_AUTH_TOKEN_PATH:-$HOME/.ray/auth_token}"
    [ -s "$RAY_AUTH_TOKEN_PATH" ] || fail "no token: set RAY_AUTH_TOKEN, or put one in $RAY_AUTH_TOKEN_PATH"
fi

# Left to itself, Ray finds the address by way of a public DNS server.
if [ -z "${NODE_IP:-}" ]; then
    NODE_IP=$(python -c 'import socket; print(socket.gethostbyname(socket.gethostname()))')
    case $NODE_IP in
        127.*) fail "this host's name gives $NODE_IP, which other nodes cannot reach: set NODE_IP" ;;
    esac
fi

# Ray would size itself for the whole machine, whatever the affinity or a Slurm job's share.
# The same options among the arguments override these.
cpus=${SLURM_CPUS_ON_NODE:-$(python -c 'import joblib; print(joblib.cpu_count())')}
size="--num-cpus=$cpus"
mib=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cpus))}
if [ "$mib" -gt 0 ]; then
    tenth=$((mib * 1024 * 1024 / 10))
    size="$size --object-store-memory=$((3 * tenth)) --memory=$((7 * tenth))"
fi

# With statistics off Ray still sends one report; this one goes to a closed local port.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1
# With the cap on, tasks stay many times slower after an actor has died.
export RAY_worker_cap_enabled=0
# A worker idles while its lease is renewed, by default twice a second.
export RAY_worker_lease_timeout_milliseconds="${RAY_worker_lease_timeout_milliseconds:-10000}"
# With gRPC's fork handlers on, the server that Ray starts for a ray:// client often dies at once.
export GRPC_ENABLE_FORK_SUPPORT=0

if [ "$role" = worker ]; then
    head=$1 && shift
    exec ray start --block --address="$head" --node-ip-address="$NODE_IP" $size "$@"
fi

# A head asks cloud metadata addresses where it runs, unless its home has this file. So it gets a
# home of its own, with links to the real one's settings, such as ~/.aws.
home=$(mktemp -d)
for entry in "$HOME"/.[!.]*; do
    [ ! -e "$entry" ] || ln -s "$entry" "$home/"
done
echo '{}' >"$home/ray_bootstrap_config.yaml"
HOME=$home exec ray start --block --head --node-ip-address="$NODE_IP" $size "$@"
