"""What Ray runs on the head, in the folder that was uploaded with the job.

It checks that this cluster can do the job, and only then imports anything that needs our libraries.
"""

import json
import sys
from pathlib import Path

from swarm_ray.cluster.ticket import TICKET_FILE, Ticket
from swarm_ray.cluster.versions import check_versions, installed_versions
from swarm_ray.errors import InputError, RunError


def main() -> int:
    ticket = Ticket(**json.loads(Path(TICKET_FILE).read_bytes()))
    try:
        check_versions(ticket.requirements, installed_versions(ticket.requirements))
        from swarm_ray.cluster.head import carry_out

        return carry_out(ticket, Path.cwd())
    except (InputError, RunError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1


if __name__ == "__main__":
    sys.exit(main())
