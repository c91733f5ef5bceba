"""A real time course to try, and networks whose truth is known."""

from burstflow.datasets.experiments import time_course
from burstflow.datasets.networks import benchmark_network, random_signed_network, random_tree
from burstflow.datasets.real import semrau

__all__ = ["benchmark_network", "random_signed_network", "random_tree", "semrau", "time_course"]
