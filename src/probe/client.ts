import { setTimeout as delay } from 'node:timers/promises'
import { ModelError } from '../model/errors.ts'
import type { CallItem } from '../model/items.ts'
import { generate, type Model, type ModelRequest, type ModelResponse } from '../model/model.ts'
import { type NamedModelOptions, namedModel } from '../providers/named.ts'

/** Room for a reasoning model to think before it answers. */
const maxOutputTokens = 1024
const maxReplyCharacters = 1_000_000
const maxRetryWaitMs = 30_000
/** A reply with this many deltas, the last of them this recent, is slow and not stuck. */
const flowing = { deltas: 20, withinMs: 10_000 }

/** The time ran out while the reply was still coming. */
export class StillWriting extends ModelError {}

export interface Answer extends ModelResponse {
  calls: CallItem[]
  /** How many deltas of text came. */
  pieces: number
}

/** A failed request, with the head of its response if one came. */
export class Unanswered extends Error {
  readonly error: ModelError
  readonly head: { status: number; type: string } | undefined

  constructor(error: ModelError, head: Unanswered['head']) {
    super(error.message)
    this.error = error
    this.head = head
  }
}

export interface ProbeClient {
  /** Throws `Unanswered`. */
  ask(request: ModelRequest): Promise<Answer>
  readonly spent: { requests: number; inputTokens: number; outputTokens: number }
}

async function answerOf(model: Model, request: ModelRequest, timeoutMs: number): Promise<Answer> {
  const signal = AbortSignal.timeout(Math.ceil(timeoutMs))
  let pieces = 0
  let characters = 0
  let deltas = 0
  let lastDeltaAt = 0
  const response = await generate(
    model,
    { ...request, settings: { maxOutputTokens, ...request.settings } },
    {
      signal,
      onEvent(event) {
        if (event.type === 'text_delta') pieces++
        if (!('text' in event)) return
        deltas++
        lastDeltaAt = performance.now()
        characters += event.text.length
        if (characters > maxReplyCharacters)
          throw new ModelError('malformed', 'The reply ran past a million characters.')
      },
    },
  ).catch((error) => {
    if (!signal.aborted) throw error
    const limit = `${timeoutMs / 1000} s`
    throw deltas >= flowing.deltas && performance.now() - lastDeltaAt < flowing.withinMs
      ? new StillWriting('timeout', `The model was still writing after ${limit}.`)
      : new ModelError('timeout', `No whole reply came within ${limit}.`)
  })
  return { ...response, pieces, calls: response.items.filter((item) => item.type === 'call') }
}

/** A way to ask the model one request at a time. It waits out a short rate limit or overload once. */
export async function lineTo(name: string, options: NamedModelOptions & { timeoutMs: number }): Promise<ProbeClient> {
  const spent = { requests: 0, inputTokens: 0, outputTokens: 0 }
  let head: Unanswered['head']
  const watched: typeof fetch = async (url, init) => {
    spent.requests++
    const response = await (options.fetch ?? fetch)(url, init)
    head = { status: response.status, type: response.headers.get('content-type') ?? '' }
    return response
  }
  const model = await namedModel(name, { ...options, fetch: watched })

  const ask = async (request: ModelRequest, mayRetry = true): Promise<Answer> => {
    head = undefined
    try {
      const answer = await answerOf(model, request, options.timeoutMs)
      spent.inputTokens += answer.usage.inputTokens
      spent.outputTokens += answer.usage.outputTokens
      return answer
    } catch (error) {
      if (!(error instanceof ModelError)) throw error
      const waitMs = error.retryAfterMs ?? 1000
      const passes = error.kind === 'rate_limit' || error.kind === 'overloaded'
      if (!mayRetry || !passes || waitMs > maxRetryWaitMs) throw new Unanswered(error, head)
      await delay(waitMs)
      return ask(request, false)
    }
  }
  return { ask, spent }
}
