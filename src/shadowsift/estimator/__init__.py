"""What `Forest` and the selectors share: parameters, input, cloning and pickling."""
