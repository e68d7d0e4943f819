# A Ray cluster on one machine. See docs/clusters.md.
#
#   export RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#   docker compose up --build --wait --scale worker=2
#   swarm-ray submit example:digits --address http://127.0.0.1:8265 --wait
name: swarm-ray

x-node: &node
  build:
    context: .
    dockerfile: cluster/Dockerfile
  init: true
  restart: unless-stopped
  # Ray's object store takes 30% of the memory, from /dev/shm.
  mem_limit: ${NODE_MEMORY:-8g}
  shm_size: ${NODE_MEMORY:-8g}
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment:
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN to a long random secret}
    # For s3:// addresses; passed on where they are set.
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 3
  start_period: 60s

services:
  head:
    <<: *node
    hostname: head
    # No scoring on the head: it holds the jobs and their run folders.
    command: [start-node.sh, head, --num-cpus=0, --dashboard-host=0.0.0.0]
    ports: ["127.0.0.1:8265:8265"]
    healthcheck:
      <<: *health
      test:
        - CMD-SHELL
        - wget -qO- http://127.0.0.1:8265/api/gcs_healthz && wget -qO- http://127.0.0.1:52365/api/local_raylet_healthz

  worker:
    <<: *node
    command: [start-node.sh, worker, "head:6379"]
    cpus: ${WORKER_CPUS:-2}
    depends_on:
      head: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "wget -qO- http://127.0.0.1:52365/api/local_raylet_healthz"]
