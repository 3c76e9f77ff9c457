import type { Attributes } from '@opentelemetry/api'
import type { Usage } from '../../model/model.ts'
import type { DraftOf, Fact } from '../../runtime/core/facts.ts'
import type { State } from '../../runtime/core/state.ts'
import { api } from './api.ts'
import { type OpenSpan, type Reporter, secondsBetween } from './reporter.ts'

/** Where the conventions' name for a provider is not the first word of the AI SDK's. */
const providerNames = Object.entries({
  'google.vertex': 'gcp.vertex_ai',
  google: 'gcp.gemini',
  'amazon-bedrock': 'aws.bedrock',
  azure: 'azure.ai.openai',
  mistral: 'mistral_ai',
  xai: 'x_ai',
})

/** `fromAiSdk` names a model as in "openai.responses:gpt-5.5". */
export function modelAttributes(name: string | undefined): Attributes {
  const [, provider = 'unknown', model = name] = /^([^:]+):(.+)$/.exec(name ?? '') ?? []
  const known = providerNames.find(([prefix]) => `${provider}.`.startsWith(`${prefix}.`))
  return {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': known?.[1] ?? provider.split('.')[0],
    'gen_ai.request.model': model,
  }
}

export function usageAttributes(usage: Usage): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage.inputTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cachedInputTokens,
    'gen_ai.usage.reasoning.output_tokens': usage.reasoningTokens,
  }
}

/** The `chat` spans, and the waits between them. */
export class Attempts {
  /** The attempt that this handle has in flight. */
  live: OpenSpan | undefined
  readonly #reporter: Reporter
  #model: Attributes = {}
  #place: Attributes = {}
  #wait: { since: number; until: number } | undefined

  constructor(reporter: Reporter) {
    this.#reporter = reporter
  }

  see(fact: Fact, before: State, drives: boolean): void {
    const { type, at } = fact
    if (type === 'attempt_started' || type === 'stop_requested' || type === 'forked') this.#endWait(at)
    if (type === 'attempt_started') this.#start(fact, before, drives)
    else if (type === 'replied' || type === 'compacted') this.#answer(fact)
    else if (type === 'attempt_failed') this.#fail(fact)
    else if (type === 'stop_requested') this.end(at, fact.cause)
    else if (type === 'retry_planned') {
      this.#wait = { since: at, until: fact.notBefore }
      const kind = before.tries?.error?.kind
      const attributes = { ...this.#model, 'error.type': kind }
      // With no failure, it only waits out a rest that a provider asked for in an earlier turn.
      if (kind) this.#reporter.later(() => this.#reporter.measure('tableread.retries', 1, attributes))
    }
  }

  end(at: number, errorType: string | undefined, firstEventAt?: number, more: Attributes = {}): void {
    const [reporter, live] = [this.#reporter, this.live]
    if (!live) return
    this.live = undefined
    const first = firstEventAt === undefined ? undefined : secondsBetween(live.at, firstEventAt)
    const error = { 'error.type': errorType }
    reporter.end(live, at, { ...more, ...error, 'gen_ai.response.time_to_first_chunk': first })
    reporter.measure('gen_ai.client.operation.duration', secondsBetween(live.at, at), { ...this.#model, ...error })
    if (first !== undefined) reporter.measure('gen_ai.client.operation.time_to_first_chunk', first, this.#model)
  }

  #start({ name, summarises, at }: Fact & DraftOf<'attempt_started'>, before: State, drives: boolean): void {
    this.#model = modelAttributes(name)
    this.#place = {
      'tableread.turn': before.turns + 1,
      'tableread.attempt': (before.tries?.failures ?? 0) + 1,
      'tableread.purpose': summarises === undefined ? 'turn' : 'summary',
    }
    if (!drives) return
    const attributes = { ...this.#model, ...this.#place, 'gen_ai.request.stream': true }
    const spanName = `chat ${this.#model['gen_ai.request.model'] ?? ''}`.trim()
    this.live = this.#reporter.begin(spanName, at, { kind: api.SpanKind.CLIENT, attributes })
  }

  #answer(fact: Fact & DraftOf<'replied' | 'compacted'>): void {
    const [reporter, live, model, place] = [this.#reporter, this.live, this.#model, this.#place]
    const { at, usage, firstEventAt } = fact
    const reasons = { 'gen_ai.response.finish_reasons': [fact.type === 'replied' ? fact.stop : 'end'] }
    this.end(at, undefined, firstEventAt, { ...reasons, ...usageAttributes(usage) })
    reporter.later(() => {
      reporter.measure('gen_ai.client.token.usage', usage.inputTokens, { ...model, 'gen_ai.token.type': 'input' })
      reporter.measure('gen_ai.client.token.usage', usage.outputTokens, { ...model, 'gen_ai.token.type': 'output' })
      const said =
        fact.type === 'replied' ? fact.items.map((item) => (item.type === 'text' ? item.text : '')) : [fact.summary]
      const text = said.join('') && reporter.preview(said.join(''), { kind: 'reply' })?.text
      if (text) reporter.log('tableread.reply', at, { ...place, 'tableread.reply': text }, live)
    })
  }

  #fail({ at, error, firstEventAt }: Fact & DraftOf<'attempt_failed'>): void {
    const [reporter, live] = [this.#reporter, this.live]
    const attributes = { ...this.#model, ...this.#place, 'error.type': error.kind }
    this.end(at, error.kind, firstEventAt)
    reporter.later(() => {
      const message = reporter.preview(error.message, { kind: 'error' })?.text
      reporter.log('tableread.attempt_failed', at, { ...attributes, 'tableread.error.message': message }, live)
    })
  }

  /** Time past the plan is no retry wait: the run had no owner then, or waited for a worker. */
  #endWait(at: number): void {
    const wait = this.#wait
    this.#wait = undefined
    if (wait) this.#reporter.later(() => this.#reporter.wait('retry', wait.since, Math.min(at, wait.until)))
  }
}
