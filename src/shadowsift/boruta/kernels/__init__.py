"""The compiled parts of the calibrated rule."""
