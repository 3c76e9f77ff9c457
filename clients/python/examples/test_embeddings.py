import openai

from tableread import fail


def test_indexing_survives_a_rate_limit(tableread):
    tableread.script({"steps": [], "embeddings": [fail("rate_limit", retry_after_ms=1)]})

    with openai.OpenAI() as client:
        reply = client.embeddings.create(model="text-embedding-3-small", input=["red fox", "blue jay"])

    assert len(reply.data) == 2
    assert [each.fault for each in tableread.embeddings] == ["rate_limit", None]
    assert tableread.embeddings[1].inputs == ["red fox", "blue jay"]
