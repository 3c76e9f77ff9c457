from judge import judge

from tableread import mock_provider

with mock_provider([{"sufficient": True, "reason": "It gives the year."}]) as mock:
    print(judge("When?", "In 1969.").reason, len(mock.requests))
