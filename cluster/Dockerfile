# One image for the head and the workers. Build it from the repository's root:
#   docker build -f cluster/Dockerfile -t swarm-ray .
FROM python:3.12-slim

# KubeRay's probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 ray

RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[cluster]"
COPY --chmod=755 cluster/start-node.sh /usr/local/bin/

USER 1000
WORKDIR /home/ray
# What start-node.sh sets up and explains, for KubeRay, which starts Ray without it.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1 \
    RAY_worker_cap_enabled=0 RAY_worker_lease_timeout_milliseconds=10000 GRPC_ENABLE_FORK_SUPPORT=0

CMD ["start-node.sh", "head"]
