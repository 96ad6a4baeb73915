"""The compiled parts of the tests of single columns."""
