"""The pull-request gate: whether a run's figures are good enough, and joining or resuming stored runs.

The verdict is a function of two `summary.json` files and the rules, so pytest, `compare` and `merge` all agree.
"""
