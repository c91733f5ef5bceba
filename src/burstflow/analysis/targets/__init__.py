"""Genes outside the network: their regulators, and their response to a perturbation."""
