import openai

client = openai.OpenAI()


def test_a_client_that_was_made_on_import(tableread):
    tableread.script(["Hello."])

    assert client.responses.create(model="gpt-5.5", input="Hi.").output_text == "Hello."
