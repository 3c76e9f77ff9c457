import type { Agent, World } from 'tableread/explore'
import { createRuntime, memoryStore, type Run, type RuntimeOptions } from 'tableread/runtime'

/** Answers what the run waits for, until the exchange has ended. */
async function finish(world: World, run: Run): Promise<void> {
  for (;;) {
    const { status, pending, reason } = await run.settled()
    if (status === 'succeeded') return
    if (status !== 'waiting') throw new Error(reason?.message)
    const answers = pending.map(async (call) => {
      if (call.kind === 'unknown_outcome') return run.recordOutcome(call.callId, await world.outcomeOf(call))
      return (await world.ask(call)) ? run.approve(call.callId) : run.deny(call.callId)
    })
    await Promise.allSettled(answers) // An answer that a cancel has overtaken is refused.
  }
}

export function runtimeAgent(world: World, options: RuntimeOptions): Agent {
  const runtime = createRuntime({ ...options, store: world.durable('store', memoryStore) })
  let opened: Promise<Run> | undefined
  // Starting an id that is already stored resumes it.
  const open = (text?: string) => (opened ??= text ? runtime.start(text, { id: 'chat' }) : runtime.resume('chat'))

  async function send(text: string, { signal }: { signal: AbortSignal }): Promise<void> {
    signal.addEventListener('abort', () =>
      open()
        .then((run) => run.cancel())
        .catch(() => {}),
    )
    const run = await open(text)
    const history = await run.history()
    if (!history.some((item) => item.type === 'input' && item.content === text)) {
      signal.throwIfAborted()
      await run.send(text)
    }
    await finish(world, run)
  }
  return {
    send,
    resume: send,
    steer: async (text) => (await open()).send(text),
    compact: async () => (await open()).compact(),
    async fork() {
      const fork = await (await open()).fork()
      return (text) => fork.send(text).then(() => finish(world, fork))
    },
  }
}
