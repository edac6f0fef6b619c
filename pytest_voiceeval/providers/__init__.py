"""Speech and language services, one file each. `speech` has the interfaces and opens one by name."""
