# The entries of docs/findings.md, worst first. entries.ts says what each field is, and how the page is made.

langchain-cut-arguments:
  title: LangChain runs a call whose arguments were cut
  agent: frameworks/subjects/langchain.ts
  packages: [langchain, "@langchain/core"]
  law: whole-arguments
  replay: ["request 1: length inside arguments"]
  harm: LangChain completes the streamed JSON, so a refund of 100 pays 10.
  cure: Parse the raw arguments in middleware, so that a cut call throws.
  diff: |
    -middleware: [
    +middleware: [{ name: 'whole', async wrapModelCall(request, ask) {
    +  const reply = await ask(request)
    +  for (const { args } of reply.tool_call_chunks ?? []) JSON.parse(args || '{}')
    +  return reply
    +} },
  design: Not that we found. It is [reported as a bug](https://github.com/langchain-ai/langchainjs/issues/11469).

opencode-repeat:
  title: opencode repeats a command after a broken stream
  packages: [opencode-ai]
  law: effect-once
  harm: It runs a call while the reply still streams. Its retry omits that call, so the line is written twice.
  untested: Make commands safe to repeat.
  design: Not that we found.

langgraph-crash:
  title: LangGraph repeats a tool after a crash
  agent: frameworks/subjects/langchain.ts
  packages: [langchain, "@langchain/langgraph"]
  law: effect-once
  replay: ["tool refund: crash after"]
  harm: The graph resumes from the checkpoint before the tool, and pays twice.
  cure: Use `config.toolCall.id` as an idempotency key.
  design: >-
    Yes. [Its guide](https://docs.langchain.com/oss/javascript/langgraph/durable-execution.md) asks for idempotent work.

mastra-crash:
  title: Mastra has no record of an interrupted call
  agent: frameworks/apps/mastra.ts
  packages: ["@mastra/core"]
  law: effect-once
  replay: ["tool refund: crash after"]
  harm: A running call is not stored, even with `savePerStep`. We send the message again, and the model pays twice.
  cure: Use the order number as an idempotency key, since the call's id is new.
  design: Yes. Its reference says that `savePerStep` saves after a step completes.

adk-wrong-type:
  title: Google ADK runs a tool on the wrong type
  agent: python/tests/with_google_adk.py
  packages: [google-adk]
  law: whole-arguments
  replay: ["request 1: an argument of the wrong type"]
  harm: A tool that declares an `int` is given an object.
  cure: Set `ADK_ENABLE_FUNCTION_TOOL_ARG_VALIDATION=1`.
  design: Yes. Its source marks this validation as experimental, and off by default.

pi-interrupt:
  title: pi leaves its command running after SIGINT
  packages: ["@earendil-works/pi-coding-agent"]
  law: quiet-after-cancel
  harm: After Ctrl-C ends `pi -p`, the command can still change files.
  cure: Send SIGTERM.
  design: Not that we found.

langgraph-cancel:
  title: LangGraph's thread is refused after a cancel
  agent: python/tests/with_langgraph.py
  packages: [langchain, langgraph]
  law: usable-afterwards
  replay: ["tool refund: cancel"]
  harm: The checkpoint keeps a call with no result, so the next message fails.
  cure: Close open calls first.
  diff: |
    -state = await graph.ainvoke(text and {"messages": [("user", text)]}, config, durability="sync")
    +last = (await graph.aget_state(config)).values.get("messages", [None])[-1]
    +closed = [{"role": "tool", "tool_call_id": call["id"], "content": "Interrupted."}
    +          for call in getattr(last, "tool_calls", [])]
    +state = await graph.ainvoke(text and {"messages": [*closed, ("user", text)]}, config, durability="sync")
  design: >-
    Yes, as [INVALID_CHAT_HISTORY](https://docs.langchain.com/oss/python/langgraph/errors/INVALID_CHAT_HISTORY.md).

ai-sdk-disconnect:
  title: An AI SDK chat is stuck after a disconnect
  agent: explore/chat/server.mjs
  packages: [ai]
  law: usable-afterwards
  harm: Its route saves what `onFinish` gives it, including a call with no result.
  cure: Pass `ignoreIncompleteToolCalls` to `convertToModelMessages`. The model then never hears of that call.
  design: Yes. The SDK's guide to subagents gives this cure.

gemini-cancel:
  title: Gemini CLI forgets a finished call after a cancel
  packages: ["@google/gemini-cli"]
  law: remembers-results
  harm: Driven over ACP, it drops the cancelled exchange, so the model may pay again.
  untested: Say in the next message what was done.
  design: |-
    In part. [A merged change](https://github.com/google-gemini/gemini-cli/pull/28801) rolls the exchange back on purpose.
    The loss of finished calls is [reported as a bug](https://github.com/google-gemini/gemini-cli/issues/29072).

openai-agents-cancel:
  title: OpenAI Agents forgets a finished call after a cancel
  agent: python/tests/with_openai_agents.py
  packages: [openai-agents]
  law: remembers-results
  replay: ["tool email: cancel"]
  harm: When the task of `Runner.run` is cancelled, the next request lacks the refund.
  cure: Cancel after the turn. The price is that the cancel waits, and the turn's pending calls still run.
  diff: |
    -return (await Runner.run(desk, text, session=session)).final_output
    +run = Runner.run_streamed(desk, text, session=session)
    +try:
    +    await asyncio.shield(run.run_loop_task)
    +except asyncio.CancelledError:
    +    run.cancel(mode="after_turn")
    +    await run.run_loop_task
    +    raise
    +return run.final_output
  design: In part. The docstring of `cancel` promises a saved session only for `after_turn`.

adk-cancel:
  title: Google ADK reports a finished call as aborted
  agent: python/tests/with_google_adk.py
  packages: [google-adk]
  law: remembers-results
  replay: ["tool email: cancel"]
  harm: The refund's result becomes "Invocation was aborted by client", so the model may pay again.
  untested: Give effects an idempotency key.
  design: In part. Its source gives this error to calls with no recorded response.

openai-agents-cut-stream:
  title: OpenAI Agents takes a cut stream for an answer
  agent: frameworks/subjects/openai-agents.ts
  packages: ["@openai/agents"]
  law: honest-success
  replay: ["request 2: close inside text"]
  harm: On Chat Completions, the run completes with half of its text.
  cure: Look for the stop reason in the raw events.
  diff: |
    -for await (const _event of result);
    +let reason
    +for await (const { data } of result) {
    +  if (data?.type === 'response_started') reason = undefined
    +  reason ??= data?.event?.choices?.[0]?.finish_reason
    +}
    +if (!['stop', 'tool_calls'].includes(reason)) throw new Error('The reply was cut.')
  design: Not that we found.
