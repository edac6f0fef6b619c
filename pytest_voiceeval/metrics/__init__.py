"""Scores and gates, each a function of a record. `base` says how to write one and `scoring` runs them all."""
