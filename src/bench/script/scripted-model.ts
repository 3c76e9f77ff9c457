import { isDeepStrictEqual } from 'node:util'
import { type ErrorKind, ModelError } from '../../model/errors.ts'
import type { Item } from '../../model/items.ts'
import type { Model, ModelEvent, ModelRequest } from '../../model/model.ts'
import { type HistoryView, viewOf } from '../../model/shared-history.ts'
import { checkOptions } from '../../text/options.ts'
import { type Bench, benchOver, Verifier } from './bench.ts'
import { compile } from './compile.ts'
import { optionsGoInTheScript } from './errors.ts'
import type { Script } from './format.ts'
import { HistoryCheck } from './history-check.ts'
import { type Client, type MutableRequest, Playback } from './playback.ts'
import { type Block, type Ending, itemOf, outcomeOf, pauseBefore, type Reply, type Wait } from './reply.ts'
import { rememberCallSite } from './source.ts'
import { preambleSize, tokensOf } from './tokens.ts'

export interface ScriptedModel extends Model, Bench {
  readonly name: string
}

const cutErrors: Record<'drop' | 'close', [ErrorKind, string]> = {
  drop: ['network', 'The connection was reset.'],
  close: ['incomplete', 'The stream ended before the reply was complete.'],
}

function deltaOf(block: Block, text: string): ModelEvent {
  if (block.type === 'call') return { type: 'call_delta', callId: block.id, name: block.name, text }
  return { type: block.type === 'reasoning' ? 'reasoning_delta' : 'text_delta', text }
}

function eventsOf(reply: Reply): (ModelEvent | Wait)[] {
  const events: (ModelEvent | Wait)[] = [...reply.opening]
  let deltas = 0
  for (const block of reply.body) {
    if (block.type === 'gate') events.push(block)
    if (block.type === 'gate' || block.type === 'raw') continue
    for (const piece of block.pieces) {
      const pause = typeof piece === 'string' && pauseBefore(deltas++, reply.pace)
      if (pause) events.push(pause)
      events.push(typeof piece === 'string' ? deltaOf(block, piece) : piece)
    }
    if (block.closed) events.push({ type: 'item', item: itemOf(block) })
  }
  return events
}

function errorOf(ending: Exclude<Ending, { type: 'stop' }>): ModelError {
  if (ending.type === 'fail') return new ModelError(ending.kind, ending.message ?? `Scripted ${ending.kind}.`, ending)
  return new ModelError(...cutErrors[ending.how === 'drop' ? 'drop' : 'close'])
}

type Setup = Pick<MutableRequest, 'tools' | 'outputSchema' | 'settings'>

/** A provider's own messages are the likeliest thing to be passed in place of items. */
function checkedItem(item: Item): Item {
  if (typeof item?.type === 'string') return item
  throw new TypeError(
    'Each of a request\'s "items" needs a "type", as in { type: "input", role: "user", content: "Hi" }.',
  )
}

/** Each request is compared whole with the last, and most fields of an item are texts, for which `===` is far quicker. */
function isSameItem(kept: object, given: object | undefined): boolean {
  if (!given) return false
  const [ours, theirs] = [kept as Record<string, unknown>, given as Record<string, unknown>]
  let fields = 0
  for (const key in ours) {
    if (ours[key] === undefined && !(key in theirs)) return false
    if (ours[key] !== theirs[key] && !isDeepStrictEqual(ours[key], theirs[key])) return false
    fields++
  }
  return fields === Object.keys(theirs).length
}

/** Serves a playback through the Model port. */
export class ModelFront {
  readonly #playback: Playback
  readonly #name: string
  readonly #checks = new WeakMap<readonly Item[], HistoryCheck>()
  readonly #waiting = new Set<AbortController>()
  #copy: Item[] = []
  #setup: { text: string; copy: Setup } | undefined
  #closed = false

  constructor(playback: Playback, name: string) {
    this.#playback = playback
    this.#name = name
  }

  /** A caller may change its array later, so its items are copied, but each only once. */
  #keep(items: readonly Item[]): HistoryView {
    if (!Array.isArray(items)) throw new TypeError('A request needs "items": the conversation so far, as a list.')
    const changedAt = this.#copy.findIndex((kept, index) => !isSameItem(kept, items[index]))
    if (changedAt >= 0) this.#copy = this.#copy.slice(0, changedAt)
    for (const item of items.slice(this.#copy.length)) this.#copy.push(structuredClone(checkedItem(item)))
    return { log: this.#copy, length: items.length }
  }

  /** As `#keep`, for the rest of a request. It is copied as JSON, which is all that a provider would get of it. */
  #keepSetup({ tools = [], outputSchema, settings }: ModelRequest): Setup {
    const text = JSON.stringify({ tools, outputSchema, settings })
    if (text !== this.#setup?.text) this.#setup = { text, copy: JSON.parse(text) }
    return this.#setup.copy
  }

  #capture(request: ModelRequest, view: HistoryView): MutableRequest {
    const entry: MutableRequest = {
      number: this.#playback.requests.length + 1,
      protocol: 'model',
      model: this.#name,
      instructions: request.instructions,
      get items() {
        return view.log.slice(0, view.length)
      },
      ...this.#keepSetup(request),
      stream: true,
      reply: [],
      outcome: 'pending',
    }
    this.#playback.requests.push(entry)
    return entry
  }

  /** Gives the size of the request in tokens, or throws what a provider would. */
  #admit(entry: MutableRequest, view: HistoryView): number {
    let check = this.#checks.get(view.log)
    if (!check || check.length > view.length) {
      check = new HistoryCheck()
      this.#checks.set(view.log, check)
    }
    check.readUpTo(view)
    const broken = this.#playback.firstBroken(check.violations())
    if (broken) {
      this.#playback.reject(entry, broken)
      throw new ModelError('invalid_request', broken.message, { status: 400 })
    }
    const tokens = tokensOf(check.size + preambleSize(entry))
    if (!this.#playback.overflows(tokens)) return tokens
    const message = `The request has ${tokens} tokens, and the context window is ${this.#playback.script.contextWindow}.`
    this.#playback.reject(entry, { rule: 'context-window', message })
    throw new ModelError('context_overflow', message, { status: 400 })
  }

  /** Waits until `wait` is over, or throws as soon as the caller aborts or the model is closed. */
  async #during<T>(signal: AbortSignal | undefined, wait: (gone: AbortSignal) => Promise<T>): Promise<T> {
    const leaving = new AbortController()
    const leave = (): void => leaving.abort(signal?.reason)
    const left = new Promise<never>((_, reject) => {
      leaving.signal.addEventListener('abort', () => reject(leaving.signal.reason))
    })
    signal?.addEventListener('abort', leave)
    if (signal?.aborted) leave()
    this.#waiting.add(leaving)
    try {
      return await Promise.race([left, wait(leaving.signal)])
    } finally {
      this.#waiting.delete(leaving)
      signal?.removeEventListener('abort', leave)
    }
  }

  async #replyTo(
    entry: MutableRequest,
    view: HistoryView,
    signal: AbortSignal | undefined,
    client?: Client,
  ): Promise<Reply> {
    const answer = this.#playback.answer(entry, this.#admit(entry, view), client, view)
    let reply = answer instanceof Promise ? await this.#during(signal, () => answer) : answer
    if (typeof reply !== 'string' && reply.body.some((block) => block.type === 'raw')) {
      reply = this.#playback.cannotAnswer(entry, 'Its "raw" events need a wire protocol. Play it with mockProvider.')
    }
    if (typeof reply === 'string') throw new ModelError('invalid_request', reply, { status: 400 })
    return reply
  }

  #throwIfOver(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted()
    if (this.#closed) throw new ModelError('network', 'The scripted model is closed.')
  }

  async *stream(request: ModelRequest, signal: AbortSignal | undefined, client?: Client): AsyncGenerator<ModelEvent> {
    this.#throwIfOver(signal)
    const view = viewOf(request) ?? this.#keep(request.items)
    const entry = this.#capture(request, view)
    try {
      const reply = await this.#replyTo(entry, view, signal, client)
      for (const event of eventsOf(reply)) {
        this.#throwIfOver(signal)
        if (event.type !== 'gate' && event.type !== 'pause') yield event
        else await this.#during(signal, (gone) => this.#playback.wait(event, gone))
      }
      this.#throwIfOver(signal)
      const { ending } = reply
      if (ending.type === 'cut' && ending.how === 'stall') await this.#during(signal, () => new Promise(() => {}))
      entry.outcome = outcomeOf(ending)
      if (ending.type !== 'stop') throw errorOf(ending)
      yield { type: 'end', stop: ending.reason, usage: reply.usage }
    } finally {
      if (entry.outcome === 'pending') entry.outcome = this.#closed ? 'cut' : 'aborted'
    }
  }

  close(): void {
    this.#closed = true
    for (const closing of this.#waiting) closing.abort(new ModelError('network', 'The scripted model was closed.'))
  }
}

/** A Model that plays a script in process. `name` is what lanes and reports know it by. */
export function scriptedModel(script: Script, options: { name?: string } = {}): ScriptedModel {
  const playback = new Playback(compile(script, rememberCallSite({}, scriptedModel)))
  checkOptions('The second argument of scriptedModel()', options, ['name'], optionsGoInTheScript)
  const { name = 'scripted' } = options
  const front = new ModelFront(playback, name)
  const verifier = new Verifier(playback)
  const stream: Model['stream'] = (request, given) => {
    verifier.noteRequest()
    return front.stream(request, given?.signal)
  }
  return benchOver(verifier, { name, stream }, () => front.close())
}
