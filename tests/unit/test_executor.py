"""Calls on threads."""

from functools import partial

from evalpolicy.execution.executor import in_order
from evalpolicy.execution.threads import thread_count


def test_results_come_in_order_and_few_calls_are_taken_ahead():
    taken = []

    def calls():
        for number in range(100):
            taken.append(number)
            yield partial(int, number)

    for number, result in enumerate(in_order(calls())):
        assert result == number
        assert taken[-1] - number <= 2 * thread_count()
    assert number == 99
