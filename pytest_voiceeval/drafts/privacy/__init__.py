"""Replacing the personal values of a call with stand-ins of the same shape, and checking that none is left."""
