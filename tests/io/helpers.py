import numpy as np

from burstflow.io.reading import make_course, read_study
from burstflow.io.records import to_tree


def read(data, **options):
    return make_course(read_study(data, options))[0]


def said(course):
    return " ".join(course.notes)


def assert_same(found, expected, apart_from=()):
    """In all that reaches a fit, which the user's order and the notes do not."""
    ignored = {"notes", "cell_order", "gene_order", *apart_from}
    found, expected = (
        {key: value for key, value in to_tree(course).items() if key not in ignored}
        for course in (found, expected)
    )
    np.testing.assert_equal(found, expected)
