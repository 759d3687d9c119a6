"""Fixtures for every end-to-end test. Plain helpers are in e2e/support.py."""
import resource

import pytest

pytest.register_assert_rewrite("support", "explaining")

# Many guests crash on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture
def trace(tmp_path):
    """Where a test may record."""
    return tmp_path / "test.trace"


@pytest.fixture(scope="module", params=["full", "replay"])
def level(request):
    """Each level that has values."""
    return request.param
