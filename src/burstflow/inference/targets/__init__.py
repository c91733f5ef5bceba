"""Genes outside the network, fitted as targets of its fixed proteins."""
