"""The interfaces for programs. Import them from `swarm_ray` itself."""
