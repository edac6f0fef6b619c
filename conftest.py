"""What the baseline agent cannot do."""
