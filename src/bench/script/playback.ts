import type { HistoryView } from '../../model/shared-history.ts'
import { didYouMean, excerpt, messageOf, printable } from '../../text/words.ts'
import { type CompiledLane, type CompiledScript, type CompiledStep, stepsOf } from './compile.ts'
import { ScriptError, VerifyError } from './errors.ts'
import { type Gate, GateState } from './gates.ts'
import { LaneCursor } from './lane-cursor.ts'
import type { PlaybackView } from './playback-view.ts'
import { realTimers } from './real-timers.ts'
import { blocksOf, type Ending, gatesOf, itemOf, type Plan, type Reply, type Wait } from './reply.ts'
import type { CapturedRequest, EmbeddingRequest } from './request.ts'
import { RequestArchive } from './request-archive.ts'
import type { Violation } from './rule-names.ts'
import { itemSize, tokensOf } from './tokens.ts'
import { type CallEntry, offeredNames, withOfferedNames } from './tools.ts'
import { describeProblem, describeUnknownRoutes, isProblem } from './verify.ts'

/** A captured request while the bench is still filling it in. */
export type MutableRequest = { -readonly [Key in keyof CapturedRequest]: CapturedRequest[Key] }

/** Whoever waits for a reply. */
export interface Client {
  /** Aborted when it leaves. */
  readonly gone: AbortSignal
  /** Breaks its connection. */
  hangUp(): void
}

/** Chooses each reply, and when to give it, in place of the script's own order. The explorer is one. */
export interface Responder {
  /** The plan's calls must have their ids. `lane` is the one whose conditions the request meets. */
  respond(request: MutableRequest, lane: CompiledLane, client: Client | undefined): Promise<Plan>
  /** The request broke a rule, and gets no reply. */
  refused(request: MutableRequest): void
  /** A request got a 404 that the script does not allow. */
  unknownRoute?(route: string): void
  /** The timer of a paced reply, in place of a real one. It gives the function that calls it off. */
  after?(delayMs: number, callback: () => void): () => void
}

const routesKept = 5

function afterRealTime(delayMs: number, callback: () => void): () => void {
  const timer = realTimers.setTimeout(callback, delayMs)
  return () => realTimers.clearTimeout(timer)
}

/** Notes a plan as the request's reply, and makes its usage whole. */
function served(entry: MutableRequest, plan: Plan, inputTokens: number, { pace }: CompiledScript): Reply {
  const { ending } = plan
  entry.reply = blocksOf(plan).map(itemOf)
  if (ending.type !== 'stop') entry.fault = ending.type === 'fail' ? ending.kind : ending.how
  const outputTokens = tokensOf(entry.reply.reduce((size, item) => size + itemSize(item), 0))
  const { cachedInputTokens = 0, reasoningTokens = 0, ...given } = plan.usage ?? {}
  const usage = {
    ...plan.usage,
    inputTokens: given.inputTokens ?? inputTokens + cachedInputTokens,
    outputTokens: given.outputTokens ?? outputTokens + reasoningTokens,
  }
  return { ...plan, usage, pace: plan.pace ?? pace }
}

/** One playback of a script, whatever carries the requests: the steps, the gates and the record of what came. */
export class Playback implements PlaybackView {
  readonly script: CompiledScript
  readonly requests: MutableRequest[] = []
  readonly toolCalls: CallEntry[] = []
  readonly embeddings: EmbeddingRequest[] = []
  readonly #cursors: LaneCursor[]
  readonly #embeddingCursor: LaneCursor
  /** The script's name for each tool that has been offered under another. */
  readonly #scriptNames = new Map<string, string>()
  readonly #gates = new Map<string, GateState>()
  readonly #idsSent = new Map<string, string[]>()
  readonly unknownRoutes = new Set<string>()
  readonly #responder: Responder | undefined
  readonly archive = new RequestArchive()
  #givenUp: Error | undefined

  constructor(script: CompiledScript, responder?: Responder) {
    this.script = script
    this.#responder = responder
    this.#cursors = [
      ...script.sideLanes.map((lane, index) => new LaneCursor(lane, index + 1)),
      new LaneCursor(script.main, 0),
    ]
    this.#embeddingCursor = new LaneCursor(script.embeddings, 0)
  }

  /** The first violation of a rule that is switched on. */
  firstBroken(violations: Iterable<Violation>): Violation | undefined {
    for (const violation of violations) if (this.script.rulesOn.has(violation.rule)) return violation
    return undefined
  }

  overflows(inputTokens: number): boolean {
    return inputTokens > this.script.contextWindow && this.script.rulesOn.has('context-window')
  }

  reject(entry: MutableRequest, { rule, message, callId }: Violation): void {
    entry.outcome = 'rejected'
    entry.problem = { rule, message, callId }
    if (this.#responder) {
      const history = { log: entry.items, length: entry.items.length }
      entry.lane = this.#cursors.find((cursor) => cursor.accepts(entry, history))?.lane.name
      this.#useScriptNames(entry, offeredNames(this.script.tools, entry.tools))
    }
    this.#responder?.refused(entry)
    if (isProblem(this, entry)) this.#giveUp(() => describeProblem(this, entry))
  }

  /** Marks a request that the script cannot answer, and gives the message for the client. */
  cannotAnswer(entry: MutableRequest, message: string): string {
    entry.outcome = 'unscripted'
    entry.problem = { message }
    entry.reply = []
    this.#giveUp(() => describeProblem(this, entry))
    return `tableread has no answer for request ${entry.number}. ${message}`
  }

  /** The request has its outcome. A responder tells items apart by identity, and its runs are short, so it keeps them whole. */
  settle(entry: MutableRequest, bodyBytes: number): void {
    if (!this.#responder && !entry.forgotten) this.archive.keep(entry, bodyBytes)
  }

  /** `route` is `METHOD /path`. */
  noteUnknownRoute(route: string): void {
    if (this.script.allowedRoutes.some((pattern) => pattern.test(route))) return
    const shown = excerpt(route, 200)
    if (this.unknownRoutes.size < routesKept) this.unknownRoutes.add(shown)
    this.#responder?.unknownRoute?.(shown)
    this.#giveUp(() => Object.values(describeUnknownRoutes([shown])).join(' '))
  }

  /** Resolves when a reply may go on, or its client has gone. The caller looks at the signal to tell which. */
  wait(at: Wait, gone: AbortSignal): Promise<void> {
    if (at.type === 'gate') return this.gateState(at.name).hold(gone)
    return new Promise((resolve) => {
      if (gone.aborted) return resolve()
      let callOff: (() => void) | undefined
      const resume = (): void => {
        callOff?.()
        gone.removeEventListener('abort', resume)
        resolve()
      }
      gone.addEventListener('abort', resume)
      callOff = this.#responder?.after?.(at.ms, resume) ?? afterRealTime(at.ms, resume)
    })
  }

  /** Uses up the request's step. A string is the reason why there is none. */
  answer(
    entry: MutableRequest,
    inputTokens: number,
    client?: Client,
    history: HistoryView = { log: entry.items, length: entry.items.length },
  ): Reply | string | Promise<Reply | string> {
    const cursor = this.#cursors.find((candidate) => candidate.accepts(entry, history)) as LaneCursor
    entry.lane = cursor.lane.name
    const offered = offeredNames(this.script.tools, entry.tools)
    if (this.#responder) {
      this.#useScriptNames(entry, offered)
      return this.#responder.respond(entry, cursor.lane, client).then((plan) => {
        const reply = this.#misnamedIn(plan) ?? withOfferedNames(served(entry, plan, inputTokens, this.script), offered)
        return typeof reply === 'string' ? this.cannotAnswer(entry, reply) : reply
      })
    }
    const taken = cursor.take(history)
    if ('problem' in taken) return this.cannotAnswer(entry, taken.problem)
    const { step, serving } = taken
    entry.step = step.number
    const noteId = (scripted: string, sent: string): void => this.noteId(scripted, sent)
    const serve = (scripted: Plan): Reply | string => {
      const plan = withOfferedNames(scripted, offered)
      if (typeof plan === 'string') return this.cannotAnswer(entry, plan)
      return served(entry, cursor.withIds(step, plan, serving, noteId), inputTokens, this.script)
    }
    const plan = step.planFor(entry)
    if (!(plan instanceof Promise)) return serve(plan)
    return plan.then(serve, (error) => this.cannotAnswer(entry, `The step's function failed: ${messageOf(error)}`))
  }

  /** Notes a request for embeddings, and gives the failure that the script has for it, if any. */
  embed(asked: Pick<EmbeddingRequest, 'model' | 'inputs' | 'dimensions'>): Ending | undefined {
    const taken = this.#embeddingCursor.take({ log: [], length: 0 })
    const ending = 'step' in taken ? taken.step.plan?.ending : undefined
    const fault = ending?.type === 'fail' ? ending.kind : undefined
    this.embeddings.push({ number: this.embeddings.length + 1, ...asked, ...(fault && { fault }) })
    return fault && ending
  }

  /** A responder knows each tool by one name, the script's. Only `raw` keeps the agent's. */
  #useScriptNames(entry: MutableRequest, offered: Map<string, string[]>): void {
    for (const [own, names] of offered) if (names.length === 1) this.#scriptNames.set(names[0] as string, own)
    if (this.#scriptNames.size === 0) return
    const renamed = <Named extends { name: string }>(named: Named): Named => ({
      ...named,
      name: this.#scriptNames.get(named.name) ?? named.name,
    })
    entry.tools = entry.tools.map(renamed)
    // The Model port gives its items through a getter.
    const value = entry.items.map((item) => (item.type === 'call' ? renamed(item) : item))
    Object.defineProperty(entry, 'items', { value, writable: true })
  }

  #misnamedIn(plan: Plan): string | undefined {
    const call = blocksOf(plan).find((block) => block.type === 'call' && this.#scriptNames.has(block.name))
    if (call?.type !== 'call') return undefined
    const own = this.#scriptNames.get(call.name)
    return `"${excerpt(call.name)}" is the script's tool "${own}". Call it by that name, so that its effects can be followed.`
  }

  /** A call of one of the script's tools has come. */
  noteCall(call: CallEntry): void {
    this.toolCalls.push(call)
  }

  /** That call has its outcome. */
  noteOutcome(_call: CallEntry): void {}

  /** A scripted call has gone out under this id. */
  noteId(scripted: string, sent: string): void {
    const sentBefore = this.#idsSent.get(scripted)
    if (sentBefore) sentBefore.push(sent)
    else this.#idsSent.set(scripted, [sent])
  }

  idsOf(callId: string): readonly string[] {
    return this.#idsSent.get(callId) ?? [callId]
  }

  get scriptedIds(): string[] {
    return [...this.#idsSent.keys()]
  }

  askerOf(sentId: string): CapturedRequest | undefined {
    return this.requests.findLast(({ reply }) => reply.some((item) => item.type === 'call' && item.id === sentId))
  }

  unusedSteps(): { step: CompiledStep; uses: number }[] {
    return [...this.#cursors.toReversed(), this.#embeddingCursor].flatMap((cursor) => cursor.unused())
  }

  stepOf({ lane, step }: CapturedRequest): CompiledStep | undefined {
    return this.#cursors.find((cursor) => cursor.lane.name === lane)?.lane.steps[(step ?? 0) - 1]
  }

  /** The gate for the test. Its name must be in the script, unless a function may yet produce it. */
  gate(name: string): Gate {
    const plans = stepsOf(this.script).map((step) => step.plan)
    const names = [...new Set(plans.flatMap((plan) => (plan ? gatesOf(plan).map((hold) => hold.name) : [])))]
    if (names.includes(name) || plans.includes(undefined)) return this.gateState(name)
    const known = names.length > 0 ? `Its gates: ${printable(names.join(', '))}.` : 'It has no gates.'
    throw new ScriptError(`The script has no gate "${excerpt(name)}".${didYouMean(name, names)} ${known}`)
  }

  gateState(name: string): GateState {
    let gate = this.#gates.get(name)
    if (gate) return gate
    gate = new GateState(name)
    this.#gates.set(name, gate)
    if (this.#givenUp) gate.giveUp(this.#givenUp)
    return gate
  }

  /** Only the first reason is put into words, because doing so searches all the requests. */
  #giveUp(reason: () => string): void {
    if (this.#givenUp) return
    this.#givenUp = new VerifyError(`Gave up waiting at a gate. ${reason()}`)
    for (const gate of this.#gates.values()) gate.giveUp(this.#givenUp)
  }

  close(): void {
    this.#giveUp(() => 'The script was closed first.')
  }
}
