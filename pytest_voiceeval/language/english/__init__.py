"""English: parsers for its values, a model for its meaning, and its words for a voice."""
