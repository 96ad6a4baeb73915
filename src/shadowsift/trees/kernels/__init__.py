"""The compiled parts of the forest."""
