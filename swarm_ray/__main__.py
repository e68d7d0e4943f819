from swarm_ray.cli import main

main()
