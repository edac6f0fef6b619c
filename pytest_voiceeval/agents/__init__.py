"""The agents that can be tested, one file a kind. Each has `create(profile, settings)`, which `choose` calls."""
