"""The simulated callers, one file a kind. Each has `create(profile, settings)`, which `choose` calls."""
