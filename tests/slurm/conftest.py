import pytest
from cluster import ClusterLab


@pytest.fixture
def lab_class():
    return ClusterLab
