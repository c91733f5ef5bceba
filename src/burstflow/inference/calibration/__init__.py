"""Fitting the stochastic model itself to the snapshots, with gradients through a simulator."""
