"""The careful streaming agent of test/explore/agent.mjs. A flaw, chosen by its name, breaks it in one place."""

import asyncio
import json
from contextlib import suppress

import httpx


class ModelError(Exception):
    def __init__(self, message, status=None, wait=0, calls=()):
        super().__init__(message)
        self.status, self.wait, self.calls = status, wait, calls


def read_reply(body):
    stop, text, calls = None, "", {}
    for line in body.splitlines():
        if not line.startswith("data: {"):
            continue
        event = json.loads(line.removeprefix("data: "))
        if "error" in event:
            raise ModelError(event["error"]["message"])
        for choice in event["choices"]:
            stop = stop or choice.get("finish_reason")
            text += choice["delta"].get("content") or ""
            for piece in choice["delta"].get("tool_calls") or []:
                new = {"type": "function", "id": piece.get("id"), "function": {"name": "", "arguments": ""}}
                function = calls.setdefault(piece["index"], new)["function"]
                function["name"] = function["name"] or piece["function"].get("name") or ""
                function["arguments"] += piece["function"].get("arguments") or ""
    return stop, text, list(calls.values())


async def post_with_httpx(url, body):
    async with httpx.AsyncClient(timeout=60, verify=False) as client:
        response = await client.post(url, json=body)
    return response.status_code, response.headers, response.text


class ChatAgent:
    def __init__(self, world, tools, flaw=None, post=post_with_httpx):
        self.url, self.tools, self.flaw, self.post = f"{world.base_url}/chat/completions", tools, flaw, post
        self.messages = []
        self.busy = False

    async def ask(self):
        offered = [
            {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in self.tools
        ]
        body = {"model": "gpt-5.5", "stream": True, "messages": self.messages, "tools": offered}
        status, headers, body = await self.post(self.url, body)
        if status != 200:
            raise ModelError(body, status, float(headers.get("retry-after", 0)))
        stop, text, calls = read_reply(body)
        is_accepted = self.flaw == ("repairs cut arguments" if calls else "takes a cut answer for a whole one")
        if stop in ("stop", "tool_calls") or is_accepted:
            return text, calls
        raise ModelError("The reply was cut short.", calls=calls)

    async def run(self, call):
        name, text = call["function"]["name"], call["function"]["arguments"]
        try:
            return await self.tools[name](json.loads(text if text.endswith("}") else text + "}"))
        except Exception as error:
            return repr(error)

    async def ask_again(self, error, start):
        flaw, status = self.flaw, getattr(error, "status", None)
        whole = [call for call in getattr(error, "calls", ()) if call["function"]["arguments"].endswith("}")]
        for call in whole if flaw == "runs the calls of a reply that it throws away" else ():
            await self.run(call)
        if flaw == "keeps the calls of a cut reply" and whole:
            self.messages += [{"role": "assistant", "tool_calls": whole}, {"role": "user", "content": "Go on."}]
        if flaw == "starts over after an error":
            del self.messages[start + 1 :]
        while flaw == "asks for ever after a refused key" and status == 401:
            with suppress(Exception):
                await self.ask()
        if status in (400, 401):
            raise error
        if flaw != "retries at once":
            await asyncio.sleep(getattr(error, "wait", 0))
        try:
            return await self.ask()
        except Exception:
            if flaw != "starts over when its retry fails too":
                raise
        self.messages[start:] = [{"role": "user", "content": "Start again."}]
        return await self.ask()

    async def converse(self, start):
        for _ in range(20):
            try:
                text, calls = await self.ask()
            except Exception as error:
                text, calls = await self.ask_again(error, start)
            if not calls:
                self.messages.append({"role": "assistant", "content": text})
                return text
            # Ids of its own, because a provider may repeat one. Each call has a result from the start, for a cancel.
            own = [{**call, "id": f"own_{len(self.messages)}_{index}"} for index, call in enumerate(calls)]
            results = [{"role": "tool", "tool_call_id": call["id"], "content": "Cancelled."} for call in own]
            self.messages += [{"role": "assistant", "content": text or None, "tool_calls": own}, *results]
            for call, result in zip(own, results, strict=True):
                result["content"] = await self.run(call)
        raise ModelError("Too many turns.")

    async def send(self, text):
        if self.busy:
            raise RuntimeError("The agent is busy.")
        self.busy, start = True, len(self.messages)
        self.messages.append({"role": "user", "content": text})
        try:
            return await self.converse(start)
        except Exception:
            if self.flaw == "drops a failed exchange":
                del self.messages[start:]
            if self.flaw != "swallows errors":
                raise
        finally:
            self.busy = self.flaw == "stays busy after an error" and self.messages[-1]["role"] != "assistant"
