import pytest

import numr as nr
from tests.support.processes import output_of


def test_a_short_script_imports_few_topics():
    code = "import sys, numr; numr.asarray([1]).reshape(1, 1); print('numr.ops.reductions' in sys.modules)"
    assert output_of(code) == "False"


def test_threads_may_reach_every_topic_at_once():
    code = """
        import concurrent.futures, operator, sys, numr
        sys.setswitchinterval(1e-5)
        names = "from_dlpack diff isin sort ops.indexing.at tile exp ops.reductions zeros".split()
        with concurrent.futures.ThreadPoolExecutor(len(names)) as pool:
            print(len(list(pool.map(lambda name: operator.attrgetter(name)(numr), names))))
    """
    assert output_of(code) == "9"


def test_only_public_names_are_reachable():
    assert len(set(nr.__all__)) == len(nr.__all__)
    assert all(hasattr(nr, name) for name in dir(nr))
    for name in ("get_item", "view", "sorting", "_TOPICS"):
        with pytest.raises(AttributeError, match=f"'numr' has no attribute '{name}'"):
            getattr(nr, name)
