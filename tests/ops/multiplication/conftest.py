from tests.linalg.conftest import blocks  # noqa: F401
