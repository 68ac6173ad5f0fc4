import pytest

from tests.support.matrices import TINY_BLOCKS, tuned


@pytest.fixture(params=[{}, TINY_BLOCKS], ids=["usual blocks", "tiny blocks"])
def blocks(request):
    with tuned(**request.param):
        yield
