// One request to the model, with its retries. It gives a reply that came whole, or it throws.

import { setTimeout as sleep } from 'node:timers/promises'
import OpenAI from 'openai'
import { type ZodType, z } from 'zod'

export type Call = OpenAI.ChatCompletionMessageFunctionToolCall
export type Reply = { role: 'assistant'; content: string; tool_calls?: Call[] }
export type Message = Reply | OpenAI.ChatCompletionUserMessageParam | OpenAI.ChatCompletionToolMessageParam

const maxAttempts = 3
const maxWaitMs = 60_000

export async function ask(
  client: OpenAI,
  messages: Message[],
  schemas: Record<string, { schema: ZodType }>,
  signal: AbortSignal,
): Promise<Reply> {
  const tools = Object.entries(schemas).map(([name, { schema }]) => ({
    type: 'function' as const,
    function: { name, parameters: z.toJSONSchema(schema) },
  }))
  const options = { signal, maxRetries: 0, timeout: maxWaitMs }
  const request = () => client.chat.completions.create({ model: 'gpt-5.5', messages, tools }, options)
  const [choice] = (await withRetries(request, signal)).choices
  if (!choice) throw new Error('The reply is empty.')

  const { message, finish_reason: reason } = choice
  if (!['stop', 'tool_calls'].includes(reason)) throw new Error('The reply was cut.')
  const hasCalls = Boolean(message.tool_calls?.length)
  // A model may repeat an id, so each call gets a new one.
  const calls = message.tool_calls?.map((call, at) => ({ ...(call as Call), id: `call_${messages.length}_${at}` }))
  return { role: 'assistant', content: message.content ?? '', ...(hasCalls ? { tool_calls: calls } : {}) }
}

async function withRetries<Result>(request: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await request()
    } catch (error) {
      if (!(error instanceof OpenAI.APIError) || signal.aborted) throw error
      if (error.status && error.status !== 429 && error.status < 500) throw error
      if (attempt === maxAttempts) throw error
      const backoffMs = 500 * 2 ** attempt
      const waitMs = retryAfterMs(error.headers) || backoffMs
      if (waitMs > maxWaitMs) throw error
      await sleep(waitMs, undefined, { signal })
    }
  }
}

/** The header holds a number of seconds, or a date. */
function retryAfterMs(headers: Headers | undefined): number {
  const asked = headers?.get('retry-after') ?? ''
  return 1000 * Number(asked) || Math.max(0, Date.parse(asked) - Date.now())
}
