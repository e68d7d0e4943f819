"""The Ray back end. `session` and `local` import Ray only when they connect."""
