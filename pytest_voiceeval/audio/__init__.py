"""Audio as the timeline carries it: 16 kHz mono 16-bit samples, in 20 ms frames."""
