"""A model that tries every way round the gate."""
