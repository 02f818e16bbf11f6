"""Population optimisers, one to a file. Each is an `Optimiser` of `training.optimisers.base`."""
