import sdk  # noqa: F401
