import threading

import pytest

from mistwood.errors import InputNotice, notify
from mistwood.parsing.columns.source import map_columns
from mistwood.threads import using_threads


def test_notices_come_in_the_order_of_the_columns_whichever_ends_first():
    second_is_done = threading.Event()

    def work(name):
        assert name == "second" or second_is_done.wait(10)
        notify(name)
        second_is_done.set()

    with using_threads(2), pytest.warns(InputNotice) as notices:
        map_columns(work, ["first", "second"], 10**6)
    assert [str(each.message) for each in notices] == ["first", "second"]
