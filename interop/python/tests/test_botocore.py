import boto3
from botocore.config import Config

from tableread import explore


def test_botocore_reaches_the_world():
    """The request keeps its real host, and is given a path and a body of Chat Completions."""
    replies = []

    def agent(world):
        client = boto3.client("bedrock-runtime", "us-east-1", config=Config(retries={"max_attempts": 0}))

        def redirect(request, **_):
            request.url = f"{client.meta.endpoint_url}/v1/chat/completions"

        client.meta.events.register("before-sign", redirect)
        body = '{"model": "m", "messages": [{"role": "user", "content": "Hi."}]}'
        return lambda text: replies.append(client.invoke_model(modelId="m", body=body)["body"].read())

    explore(["Hello."], agent=agent, inject=[], waive=["faithful-history"])
    assert b"Hello." in replies[0]
