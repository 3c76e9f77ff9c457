from judge import Verdict, judge

from tableread import repeat


def test_a_reply_is_a_model_or_a_dict(tableread):
    tableread.script([Verdict(sufficient=True, reason="It gives the year."), {"sufficient": False, "reason": "No."}])

    assert judge("When?", "In 1969.").sufficient
    assert not judge("Where?", "In 1969.").sufficient


def test_a_step_is_a_function(tableread):
    def by_the_evidence(request):
        return Verdict(sufficient="1969" in request.items[-1]["content"], reason="I looked for the year.")

    tableread.script([[by_the_evidence, repeat(2)]])

    assert not judge("When?", "Long ago.").sufficient
    assert judge("When?", "In 1969.").sufficient
