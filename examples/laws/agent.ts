// A support agent that keeps every law. docs/laws.md breaks it in one place for each.
//
// A reply is saved before its calls run, and each result as it comes. So after a cancel, a failure or a crash, only the
// calls with no result are in doubt, and the next exchange begins by telling the model so.

import type OpenAI from 'openai'
import type { ZodType } from 'zod'
import { ask, type Call, type Message } from './model.ts'

export interface Tool {
  schema: ZodType
  needsApproval?: boolean
  execute(args: unknown, signal: AbortSignal): Promise<string>
}

export interface Chat {
  history: Message[]
  /** Of the user's latest message. It tells a message that is resumed from a new one. */
  messageId?: string
}

export interface Parts {
  client: OpenAI
  tools: Record<string, Tool>
  store: { load(): Promise<Chat>; save(chat: Chat): Promise<void> }
  approve(call: { name: string; args: unknown }): Promise<boolean>
}

type Send = (input: string, options: { signal: AbortSignal; messageId?: string }) => Promise<string>

export interface SupportAgent {
  send: Send
  resume: Send
  steer(input: string): void
}

const maxTurns = 20
const toolTimeoutMs = 60_000

export function supportAgent({ client, tools, store, approve }: Parts): SupportAgent {
  const queue: string[] = []
  let chat: Chat
  let busy = false

  async function add(message: Message): Promise<void> {
    chat.history.push(message)
    await store.save(chat)
  }
  const addInput = (content: string) => add({ role: 'user', content })
  const addResult = (call: Call, content: string) => add({ role: 'tool', tool_call_id: call.id, content })

  /** Every call gets a result, so a failure is one too. */
  async function run({ function: { name, arguments: json } }: Call, signal: AbortSignal): Promise<string> {
    try {
      const tool = tools[name]
      if (!tool) return `Error: there is no tool ${name}.`
      const args = tool.schema.parse(JSON.parse(json || '{}'))
      if (tool.needsApproval) {
        const approved = await approve({ name, args })
        if (!approved) return 'Denied.'
      }
      if (signal.aborted) return 'Cancelled.'
      return await tool.execute(args, AbortSignal.any([signal, AbortSignal.timeout(toolTimeoutMs)]))
    } catch (error) {
      return String(error)
    }
  }

  async function respond(signal: AbortSignal): Promise<string> {
    for (let turn = 0; turn < maxTurns; turn++) {
      for (const input of queue.splice(0)) await addInput(input)
      const reply = await ask(client, chat.history, tools, signal)
      await add(reply)
      for (const call of reply.tool_calls ?? []) await addResult(call, await run(call, signal))
      signal.throwIfAborted()
      if (!reply.tool_calls && queue.length === 0) return reply.content
    }
    throw new Error(`There is no answer after ${maxTurns} turns.`)
  }

  const handle: Send = async (input, { signal, messageId }) => {
    chat = await store.load()
    for (const call of openCalls(chat.history)) {
      await addResult(call, 'Interrupted. It may have run.')
    }
    const isNew = !messageId || messageId !== chat.messageId
    chat.messageId = messageId
    if (isNew) await addInput(input)
    // A crash may have come after the answer was saved.
    const last = chat.history.at(-1)
    return last?.role === 'assistant' ? last.content : respond(signal)
  }

  const send: Send = async (input, options) => {
    if (busy) throw new Error('The agent is busy.')
    busy = true
    return handle(input, options).finally(() => (busy = false))
  }

  function steer(input: string): void {
    if (!busy) throw new Error('No exchange is under way.')
    queue.push(input)
  }

  return { send, resume: send, steer }
}

function openCalls(history: Message[]): Call[] {
  const answered = new Set(history.flatMap((message) => (message.role === 'tool' ? message.tool_call_id : [])))
  const calls = history.flatMap((message) => (message.role === 'assistant' && message.tool_calls) || [])
  return calls.filter(({ id }) => !answered.has(id))
}
