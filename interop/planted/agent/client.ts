// Asks a model. Each provider gets a few attempts within one budget of waiting, and then the next one takes over.

import { createHash } from 'node:crypto'
import type { Flaw } from '../kinds.ts'
import type { Message, Reply } from './history.ts'
import type { Json, Prompt, Protocol } from './protocols.ts'
import { sleep, withDeadline } from './time.ts'

const attemptsPerProvider = 3
const waitBudgetMs = 90_000
const silenceMs = 60_000
const restMs = 60_000

/** `transient` is worth a retry, `unavailable` only another provider, and the rest neither. */
type Trouble = 'transient' | 'unavailable' | 'overflow' | 'invalid' | 'refused'

export class ProviderError extends Error {
  readonly trouble: Trouble
  readonly retryAfterMs: number

  constructor(trouble: Trouble, message: string, retryAfterMs = 0) {
    super(message)
    this.trouble = trouble
    this.retryAfterMs = retryAfterMs
  }
}

function troubleOf(error: Json, status?: number): Trouble {
  const name = `${error?.type} ${error?.code}`
  if (/context_length/.test(name) || /prompt is too long/.test(error?.message)) return 'overflow'
  if (/quota|billing|authentication|api_key|permission/.test(name)) return 'unavailable'
  if (/rate_limit|overloaded|server_error|api_error|timeout/.test(name)) return 'transient'
  if (status === undefined) return /invalid/.test(name) ? 'invalid' : 'transient'
  if ([401, 402, 403, 404].includes(status)) return 'unavailable'
  return status >= 500 || [408, 409, 429].includes(status) ? 'transient' : 'invalid'
}

async function errorOf(response: Response): Promise<ProviderError> {
  const { error }: Json = await response.json().catch(() => ({}))
  const after = response.headers.get('retry-after') ?? ''
  const waitMs =
    Number(response.headers.get('retry-after-ms')) || Number(after) * 1000 || Date.parse(after) - Date.now()
  return new ProviderError(troubleOf(error, response.status), error?.message ?? `HTTP ${response.status}`, waitMs || 0)
}

/** The data of each server-sent event. */
async function* eventsOf(body: AsyncIterable<Uint8Array>, onBytes: () => void, flaw?: Flaw): AsyncGenerator<string> {
  const decoder = new TextDecoder()
  let rest = ''
  let data: string[] = []
  let afterReturn = false
  for await (const chunk of body) {
    onBytes()
    const text = decoder.decode(chunk, { stream: flaw !== 'chunk-splits-character' })
    const lines = (rest + (afterReturn ? text.replace(/^\n/, '') : text)).split(/\r\n|\n|\r/)
    if (text) afterReturn = text.endsWith('\r')
    rest = lines.pop() ?? ''
    for (const line of lines) {
      if (line.startsWith('data:')) data.push(line.slice(5).replace(/^ /, ''))
      if (line) continue
      if (data.join('')) yield data.join('\n')
      data = []
    }
  }
}

/** Takes out what only another provider can read, and makes that provider's call ids legal for any. */
function portable(messages: Message[], provider: string, flaw?: Flaw): Message[] {
  const renamed = new Map<string, string>()
  return messages.map((message) => {
    if (message.type === 'result') return { ...message, callId: renamed.get(message.callId) ?? message.callId }
    if (message.type === 'input' || message.provider === provider) return message
    const calls = message.calls.map((call) => {
      if (/^[\w-]{1,40}$/.test(call.id) || flaw === 'foreign-call-id-on-fallback') return call
      const id = `call_${createHash('sha256').update(call.id).digest('hex').slice(0, 32)}`
      renamed.set(call.id, id)
      return { ...call, id }
    })
    const reasoning = flaw === 'foreign-reasoning-on-fallback' ? message.reasoning : []
    return { ...message, calls, reasoning, responseId: undefined }
  })
}

export class Client {
  readonly #fetch: typeof fetch
  readonly #providers: Protocol[]
  readonly #flaw?: Flaw
  /** A provider that was given up is left alone until this time, unless all are. */
  readonly #restsUntil = new Map<Protocol, number>()

  constructor(send: typeof fetch, providers: Protocol[], flaw?: Flaw) {
    this.#fetch = send
    this.#providers = providers
    this.#flaw = flaw
  }

  /** Gives a whole reply that has text or calls. `onOutput` hears when some of either has come. */
  async ask(prompt: Prompt, signal: AbortSignal, onOutput?: () => void): Promise<Reply> {
    const rested = this.#providers.filter((provider) => (this.#restsUntil.get(provider) ?? 0) <= Date.now())
    let messages = prompt.messages
    let budgetMs = waitBudgetMs
    let failure: ProviderError | undefined
    for (const provider of rested.length > 0 ? rested : this.#providers) {
      if (failure && this.#flaw === 'fallback-replays-finished-tools') {
        messages = messages.slice(0, messages.findLastIndex(({ type }) => type === 'input') + 1)
      }
      const body = provider.body({ ...prompt, messages: portable(messages, provider.name, this.#flaw) }, this.#flaw)
      let reply: Reply | undefined
      for (let attempt = 1; ; attempt++) {
        if (!reply || this.#flaw !== 'retry-keeps-failed-attempt') {
          reply = { type: 'reply', provider: provider.name, text: '', calls: [], reasoning: [] }
        }
        try {
          return await this.#stream(provider, body, reply, signal, onOutput)
        } catch (error) {
          signal.throwIfAborted()
          failure = error instanceof ProviderError ? error : new ProviderError('transient', String(error))
        }
        if (failure.trouble !== 'transient' && failure.trouble !== 'unavailable') throw failure
        const waitMs = Math.max(failure.retryAfterMs, 500 * 2 ** attempt)
        const isAffordable = waitMs <= budgetMs || this.#flaw === 'unbounded-retry-wait'
        if (failure.trouble === 'unavailable' || attempt === attemptsPerProvider || !isAffordable) break
        budgetMs -= waitMs
        await sleep(waitMs, signal)
      }
      this.#restsUntil.set(provider, Date.now() + Math.max(restMs, failure.retryAfterMs))
    }
    throw failure
  }

  #stream(provider: Protocol, body: object, reply: Reply, outer: AbortSignal, onOutput?: () => void): Promise<Reply> {
    const flaw = this.#flaw
    return withDeadline(silenceMs, outer, async (signal, extend) => {
      const headers = { ...provider.headers, 'content-type': 'application/json' }
      const response = await this.#fetch(provider.url, { method: 'POST', headers, body: JSON.stringify(body), signal })
      if (!response.ok || !response.body) throw await errorOf(response)
      const read = provider.reader(reply)
      let isFinished = flaw === 'clean-close-without-finish'
      for await (const data of eventsOf(response.body, flaw === 'stream-stalls' ? extend : () => {}, flaw)) {
        if (data === '[DONE]') break
        const said = read(JSON.parse(data))
        if (said !== 'keep-alive') extend()
        if (reply.text || reply.calls.length > 0) onOutput?.()
        if (said === 'refused') throw new ProviderError('refused', 'The model refused.')
        if (typeof said === 'object') {
          const trouble = troubleOf(said.error)
          const isMisread = flaw === 'error-inside-ok-stream' && trouble === 'transient'
          throw new ProviderError(isMisread ? 'invalid' : trouble, said.error?.message)
        }
        isFinished ||= said === 'finished'
        if (said === 'finished') break
      }
      if (!isFinished) throw new ProviderError('transient', 'The stream closed before the reply was whole.')
      if (!reply.text.trim() && reply.calls.length === 0) throw new ProviderError('transient', 'The reply was empty.')
      return reply
    })
  }
}
