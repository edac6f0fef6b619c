"""The scenario file: how it is recognised, read and checked. `model` has its shape and `load` reads one."""
