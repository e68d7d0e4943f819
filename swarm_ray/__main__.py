"""The `swarm-ray` program."""

import gc


def start() -> None:
    # Imports make a million objects that live to the end. Scanning them for cycles, as they load
    # and again at exit, would take a quarter of a short run.
    gc.set_threshold(500_000)
    from swarm_ray.cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
