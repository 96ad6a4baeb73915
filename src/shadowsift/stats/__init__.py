"""Shuffles and folds that respect the rows; tests of columns and pairs; multiple testing."""
