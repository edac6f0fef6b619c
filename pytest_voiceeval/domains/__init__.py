"""The built-in domains, one folder each."""
