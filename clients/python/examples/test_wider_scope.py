import pytest
from judge import judge


@pytest.fixture(scope="module")
def verdict(tableread_factory):
    with tableread_factory([{"sufficient": True, "reason": "It gives the year."}]):
        yield judge("When?", "In 1969.")


def test_it_is_sufficient(verdict):
    assert verdict.sufficient


def test_it_has_a_reason(verdict):
    assert verdict.reason == "It gives the year."
