"""Domains, the database that their tools work on, and the comparison of two of its states."""
