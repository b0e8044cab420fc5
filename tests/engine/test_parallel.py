import multiprocessing
from threading import Barrier

import pytest

from cart_engine.parallel import each


def meet_in_pairs():
    pair = Barrier(2, timeout=20)
    each(lambda _: pair.wait(), range(6), threads=2)


def test_each_task_is_done_once():
    done = []
    each(done.append, range(5000), threads=4)
    assert sorted(done) == list(range(5000))


def test_a_failure_on_any_thread_reaches_the_caller():
    for failing in range(2):
        pair = Barrier(2, timeout=20)

        def work(task, pair=pair, failing=failing):
            pair.wait()
            if task == failing:
                raise LookupError(task)

        with pytest.raises(LookupError):
            each(work, range(2), threads=2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own():
    meet_in_pairs()
    child = multiprocessing.get_context("fork").Process(target=meet_in_pairs)
    child.start()
    child.join()
    assert child.exitcode == 0
