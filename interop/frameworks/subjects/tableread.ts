import { createOpenAI } from '@ai-sdk/openai'
import { fromAiSdk } from 'tableread/ai-sdk'
import type { Subject } from 'tableread/explore'
import { createRuntime, memoryStore, type Run, tool } from 'tableread/runtime'

const subject: Subject = (world, { tools, maxTurns }) => {
  const runtime = createRuntime({
    model: fromAiSdk(createOpenAI({ fetch: world.fetch, baseURL: world.baseURL, apiKey: 'test' }).chat('gpt-5.5')),
    store: world.durable('store', memoryStore),
    maxTurns,
    tools: Object.fromEntries(
      tools.map(({ name, inputSchema, ...rest }) => [name, tool({ ...rest, input: inputSchema })]),
    ),
  })
  // The same id twice is one run. It takes new input, and goes on from the journal with input that it has had.
  const open = (input: string): Promise<Run> => runtime.start(input, { id: 'chat' })

  async function send(input: string, { signal }: { signal: AbortSignal }): Promise<void> {
    let run: Run | undefined
    const opening = open(input)
    // An open run is cancelled in the same tick, so that no other tool starts.
    signal.addEventListener('abort', () => (run?.cancel() ?? opening.then((late) => late.cancel())).catch(() => {}))
    run = await opening
    for (;;) {
      const { status, pending, reason } = await run.settled()
      if (status === 'succeeded') return
      if (status !== 'waiting') throw new Error(reason?.message)
      const answers = pending.map(async (call) => {
        if (call.kind === 'unknown_outcome') return run.recordOutcome(call.callId, await world.outcomeOf(call))
        return (await world.ask(call)) ? run.approve(call.callId) : run.deny(call.callId)
      })
      // An answer that a cancel has overtaken is refused.
      await Promise.allSettled(answers)
    }
  }

  return { send, resume: send, steer: open }
}

export default subject
