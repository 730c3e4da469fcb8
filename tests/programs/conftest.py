import pytest
from teacher import Programs


@pytest.fixture
def programs(tmp_path):
    with Programs(tmp_path) as programs:
        yield programs
