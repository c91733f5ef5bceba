from itertools import count, islice

from burstflow.parallel import allowed_cores, thread_map


def test_results_keep_their_order_and_tasks_are_taken_only_as_needed():
    tasks = count()
    assert list(islice(thread_map(lambda task: task**2, tasks), 4)) == [0, 1, 4, 9]
    assert next(tasks) <= 4 + 2 * allowed_cores()
