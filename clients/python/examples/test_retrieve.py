from judge import Verdict, judge


def gather(question, search):
    """The application: it searches for what the judge misses, three times at most."""
    query, evidence = question, []
    for _ in range(3):
        evidence += search(query, limit=5)
        verdict = judge(question, "\n".join(evidence))
        if verdict.sufficient:
            return evidence
        query = verdict.reason
    return None


def test_the_second_search_is_for_what_the_judge_missed(tableread):
    retriever = tableread.retriever([["Apollo 11 landed."], ["It was 1969."]])
    tableread.script([Verdict(sufficient=False, reason="the year"), Verdict(sufficient=True, reason="All there.")])

    assert gather("When did it land?", retriever.search) == ["Apollo 11 landed.", "It was 1969."]
    assert retriever.queries == ["When did it land?", "the year"]
    assert "It was 1969." in tableread.requests[1].items[0]["content"]
