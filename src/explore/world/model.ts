// The world's model. The mock provider reads each request and checks its rules; this file then finds the reply that
// is due, and keeps the request waiting until the explorer lets it be answered, as scripted or changed by a move.

import type { CompiledLane, CompiledScript } from '../../bench/script/compile.ts'
import { type Client, type MutableRequest, Playback, type Responder } from '../../bench/script/playback.ts'
import { isFault, type Plan } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { demandsCall } from '../../bench/script/request.ts'
import { describeUnknownRoutes, isProblem } from '../../bench/script/verify.ts'
import { type Calibration, calibrationOf, type KnownStep, textIn } from './calibration.ts'
import type { Slot } from './calls.ts'
import { HistoryReader } from './history.ts'
import { entriesOf, isScripted, type ReplyEntry, type RequestEntry } from './ledger.ts'
import { lastInputOf, openingOf, toolsOf } from './prompts.ts'
import { callsIn, LaneResponder, nearestTo, type Turn, textTurn } from './responder.ts'
import type { Timers, Timing } from './state.ts'
import { never, type Operation, type ReplyChange, type RunState, ranks } from './state.ts'
import { UnwrappedTools } from './unwrapped.ts'

export interface ModelSetup {
  script: CompiledScript
  /** Absent in a survey. */
  calibration?: Calibration
  timing: Timing
  readOnly: readonly string[]
  /** Lanes that are answered at once and never disturbed, because they are no part of the user's script. */
  sparedLanes: readonly string[]
  /** In a survey: a request with no tools, where others had some, asks for a summary and takes no step. */
  summarisesToolless?: boolean
  /** Sends a step's calls in replies of their own, to show the files between them. */
  oneCallAtATime?: boolean
}

/** What a host knows of a request beyond its bytes. */
export interface RequestContext {
  isInsideTool?(): boolean
  /** Changes the arguments of calls on their way out. Stories keep the script's own. */
  rewrite?(args: string): string
}

const unheard = textTurn('Nobody is listening.').plan

function fallsSilent({ ending }: Plan): boolean {
  return ending.type === 'cut' ? ending.how === 'stall' : ending.type === 'fail' && ending.kind === 'timeout'
}

export function firstCallOf(turn: Turn): Turn {
  if (turn.slots.length < 2 || isFault(turn.plan)) return turn
  const body = turn.plan.body.slice(0, turn.plan.body.findIndex(({ type }) => type === 'call') + 1)
  return { ...turn, slots: turn.slots.slice(0, 1), plan: { ...turn.plan, body } }
}

export class WorldModel implements Responder {
  readonly playback: Playback
  /** The main steps first. */
  readonly lanes: readonly LaneResponder[]
  requestContext: RequestContext = {}
  readonly #state: RunState
  readonly #timers: Timers
  readonly #setup: ModelSetup
  readonly #history: HistoryReader
  readonly #unwrapped: UnwrappedTools
  readonly #slots = new Map<string, Slot>()
  /** By lane and tool. */
  readonly #slotCounts = new Map<string, number>()
  readonly #sendings = new Map<Slot | string, number>()
  readonly #requestCounts = new Map<number, number>()
  #first: CapturedRequest | undefined
  #hasOverflowed = false
  #holds = 0

  constructor(state: RunState, timers: Timers, setup: ModelSetup) {
    const { script, calibration, readOnly } = setup
    this.#state = state
    this.#timers = timers
    this.#setup = setup
    this.#history = new HistoryReader(state)
    this.#unwrapped = new UnwrappedTools(state, calibration, readOnly)
    this.playback = new Playback(script, this)
    this.lanes = [script.main, ...script.sideLanes].map(
      (lane, number) => new LaneResponder(lane, number, (...place) => this.slotOf(number, ...place), calibration),
    )
  }

  slotOf(lane: number, position: number, index: number, name: string): Slot {
    const key = `${lane} ${position} ${index} ${name}`
    let slot = this.#slots.get(key)
    if (slot) return slot
    const { main, sideLanes } = this.#setup.script
    const calls = ({ steps }: CompiledLane): boolean =>
      steps.some(({ plan }) => plan && callsIn(plan).some((call) => call.name === name))
    const isShared = lane > 0 && [main, ...sideLanes.slice(0, lane - 1)].some(calls)
    const count = (this.#slotCounts.get(`${lane} ${name}`) ?? 0) + 1
    this.#slotCounts.set(`${lane} ${name}`, count)
    const label = `${name}${count > 1 ? ` #${count}` : ''}${isShared ? ` of ${sideLanes[lane - 1]?.name}` : ''}`
    slot = { label, key, name, lane, position, index, sent: false }
    this.#slots.set(key, slot)
    return slot
  }

  refused(request: MutableRequest): void {
    if (this.#setup.sparedLanes.includes(request.lane as string))
      return void this.#state.record({ type: 'aside_refused', request })
    const { rule, callId } = request.problem ?? {}
    this.#hasOverflowed ||= rule === 'context-window'
    if (request.protocol === 'model' || request.items.length > 0) this.#unwrapped.read(this.#history.read(request))
    const isCall = (item: CapturedRequest['items'][number]): boolean => item.type === 'call' && item.id === callId
    const call = request.items.find(isCall) ?? this.#state.calls.all.findLast(({ id }) => id === callId)?.slot
    const tool = call && 'name' in call ? call.name : undefined
    this.#state.record({ type: 'refused', request, isExpected: !isProblem(this.playback, request), tool })
  }

  unknownRoute(route: string): void {
    this.#state.doubt ??= describeUnknownRoutes([route])
  }

  after(delayMs: number, callback: () => void): () => void {
    return this.#timers.after(delayMs, this.#unlessCrashed(callback))
  }

  /** The rest of a reply never reaches an agent that has crashed, so the provider must not store it. */
  #unlessCrashed(resume: () => void): () => void {
    const { crashes } = this.#state
    return () => {
      if (this.#state.crashes === crashes) resume()
    }
  }

  async respond(request: MutableRequest, lane: CompiledLane, client: Client | undefined): Promise<Plan> {
    const state = this.#state
    const { crashes } = state
    const entry = this.#receive(request, lane)
    const responder = this.lanes[entry.lane] as LaneResponder
    const count = (this.#requestCounts.get(entry.lane) ?? 0) + 1
    this.#requestCounts.set(entry.lane, count)
    const { position } = entry
    if (position !== undefined) request.step = responder.stepAt(position)?.number
    try {
      const turn = await this.#turnFor(entry, responder).catch((error) => {
        state.mistake ??= { error }
        return textTurn('The script has a mistake.')
      })
      if (state.crashes !== crashes) return await never()
      if (client?.gone.aborted) return unheard
      if (this.#setup.sparedLanes.includes(lane.name as string)) return this.#serve(entry, turn, client)
      return await this.#wait(`request ${count}${entry.lane > 0 ? ` of ${lane.name}` : ''}`, entry, turn, client)
    } finally {
      if (position !== undefined) responder.release(position)
    }
  }

  /** Records a request, and finds its place in the script. */
  #receive(request: CapturedRequest, lane: CompiledLane): RequestEntry {
    const state = this.#state
    const number = this.#setup.script.sideLanes.indexOf(lane) + 1
    const responder = this.lanes[number] as LaneResponder
    const shown = this.#history.read(request)
    this.#unwrapped.read(shown)
    const entry: RequestEntry = {
      type: 'request',
      request,
      purpose: this.#wantsSummary(request, number) ? 'summary' : state.purpose,
      exchange: state.exchange,
      lane: number,
      thread: `${number}\n${toolsOf(request)}\n${openingOf(request)}`,
      agent: lane.name,
      isAside:
        this.#setup.sparedLanes.includes(lane.name as string) ||
        (request.tools.length === 0 && (number > 0 || !!this.requestContext.isInsideTool?.())),
      shown,
      at: this.#timers.now(),
    }
    if (isScripted(entry.purpose) || (number > 0 && !this.#answersIn(number).length)) {
      entry.position = responder.claim(entry)
      entry.agent ??= responder.knownAt(entry.position)?.agent
      this.#unwrapped.passed(entry)
    } else if (entry.purpose === 'summary' && number > 0) entry.position = responder.claim(entry)
    state.record(entry)
    for (const call of state.awaited) if (call.slot.lane === number && !entry.isAside) state.awaited.delete(call)
    return entry
  }

  #wantsSummary(request: CapturedRequest, lane: number): boolean {
    const { calibration, summarisesToolless } = this.#setup
    const { compactions, ledger } = this.#state
    const isShortening = compactions > 0 || this.#hasOverflowed
    if (!isShortening && (lane > 0 || (this.#first && request.tools.length > 0))) return false
    const known = calibration?.steps.filter((step) => step.lane === lane)
    if (lane > 0) return !known?.length && !this.#isFallback(request)
    this.#first ??= request
    const usual = known?.map((step) => step.request) ?? [this.#first]
    const isToolless = request.tools.length === 0 && usual.every(({ tools }) => tools.length > 0) && usual.length > 0
    if (isToolless && (known || summarisesToolless || isShortening)) return true
    if (!isShortening) return false
    const instructions = usual.map((other) => other.instructions)
    const last = lastInputOf(request)
    const isUsual =
      instructions.includes(request.instructions) &&
      (last === undefined ||
        usual.some((other) => lastInputOf(other) === last) ||
        ledger.some((entry) => 'text' in entry && entry.text === last))
    if (isUsual) return false
    return (
      (compactions > 0 && request.tools.length === 0) ||
      this.#history.mentionsSummarising(request, [...usual, this.#first])
    )
  }

  /** It offers the agent's own tools and does not ask for a summary, so it is the agent on another model. */
  #isFallback(request: CapturedRequest): boolean {
    return request.tools.length > 0 && !this.#history.mentionsSummarising(request, this.#first ? [this.#first] : [])
  }

  #answersIn(lane: number): KnownStep[] {
    const { steps } = this.#setup.calibration ?? calibrationOf(this.#state.ledger, this.#state.wrapped)
    return steps.filter((step) => step.lane === lane && step.isAnswer)
  }

  async #turnFor(entry: RequestEntry, responder: LaneResponder): Promise<Turn> {
    if (entry.position !== undefined) {
      const turn = await responder.turnAt(entry.position, entry)
      if (entry.purpose === 'summary') return { ...turn, isFinal: false }
      return this.#setup.oneCallAtATime ? firstCallOf(turn) : turn
    }
    if (entry.purpose === 'summary') return textTurn(this.#history.newSummary(entry.request), false)
    return this.#answerAgain(entry)
  }

  /** The explorer's own messages get the script's answers again, because the agent may demand their form. */
  #answerAgain({ request, lane, isAside }: RequestEntry): Turn {
    const answers = this.#answersIn(lane).filter(({ reply }) => demandsCall(request) || reply.slots.length === 0)
    const own = answers.filter(({ tools }) => tools === toolsOf(request))
    const first = (own.length > 0 ? own : answers).filter((step, _, [head]) => step.exchange === head?.exchange)
    const { ledger } = this.#state
    const since = entriesOf(ledger.slice(ledger.findLastIndex(({ type }) => type === 'sent')), 'reply')
    const unused = first.filter(({ reply }) => !since.some(([used]) => textIn(used) === textIn(reply)))
    const step = nearestTo(request, unused) ?? first.at(-1)
    const isFinal = lane === 0 || !isAside || !!step?.isFinal
    if (!step) return textTurn('Understood.', isFinal)
    // Slots of their own, because these calls are no part of the script.
    const slots = step.reply.slots.map(({ index, name }) => this.slotOf(lane, -1 - step.position, index, name))
    const body = step.reply.plan.body.map((block) => (block.type === 'call' ? { ...block, id: '' } : block))
    return { plan: { ...step.reply.plan, body }, slots, isFinal }
  }

  /** Keeps a request waiting for the explorer. */
  #wait(name: string, entry: RequestEntry, turn: Turn, client: Client | undefined): Promise<Plan> {
    // Every rule hears of the request, and the first that has a change for it wins.
    const ruled = this.#state.rules.map((rule) => rule(entry, turn)).find(Boolean)
    return new Promise((resolve) => {
      const leave = (): void => {
        this.#state.remove(operation)
        resolve(unheard)
      }
      const answer = (change?: ReplyChange): void => {
        client?.gone.removeEventListener('abort', leave)
        resolve(this.#held(this.#serve(entry, turn, client, change), change, name))
      }
      const operation: Operation = {
        type: 'request',
        name,
        rank: entry.lane > 0 ? ranks.laneRequest : ranks.request,
        moment: `while ${entry.agent ?? 'the agent'} waits for the model`,
        entry,
        ...turn,
        isChanged: !!ruled,
        proceed: () => answer(ruled),
        answer,
      }
      client?.gone.addEventListener('abort', leave)
      this.#state.add(operation)
    })
  }

  /** Gives the turn's calls ids that were never sent before, as a real model's are. */
  #withFreshIds({ plan, slots }: Turn, responder: LaneResponder): Plan {
    let next = 0
    const body = plan.body.map((block) => {
      if (block.type !== 'call') return block
      const slot = slots[next++] as Slot
      const isOwn = slot.position >= 0
      const scripted = isOwn ? responder.scriptedId(slot, block.id) : 'call_extra'
      const sending = (this.#sendings.get(isOwn ? slot : scripted) ?? 0) + 1
      this.#sendings.set(isOwn ? slot : scripted, sending)
      const id = sending === 1 ? scripted : `${scripted}-${sending}`
      if (isOwn) this.playback.noteId(block.id || scripted, id)
      return { ...block, id }
    })
    return { ...plan, body }
  }

  #serve(to: RequestEntry, due: Turn, client: Client | undefined, change?: ReplyChange): Plan {
    const state = this.#state
    const responder = this.lanes[to.lane] as LaneResponder
    const turn = change?.revise?.(due) ?? due
    const scripted = this.#withFreshIds(turn, responder)
    const plan = change?.apply?.(scripted) ?? scripted
    const whole = !isFault(plan)
    const { slots, isFinal } = turn
    const reply: ReplyEntry = {
      type: 'reply',
      to,
      plan,
      slots,
      whole,
      isFinal,
      at: this.#timers.now(),
      note: change?.note,
    }
    state.record(reply)
    const sent = this.#rewritten(plan)
    for (const [index, block] of callsIn(sent).entries()) {
      const call = state.calls.add(slots[index] as Slot, block.id, block.args, block.partial)
      if (whole && state.wrapped.has(block.name)) state.awaited.add(call)
      if (isScripted(to.purpose) && !call.slot.madeUp) this.#unwrapped.sent(call, to, whole)
    }
    if (to.position !== undefined && !change?.strays) responder.served(to.position, turn, plan)
    if (to.purpose === 'summary' && to.lane > 0 && whole) this.#history.noteSummary(textIn(reply).trim(), to.request)
    this.#hasOverflowed ||= plan.ending.type === 'fail' && plan.ending.kind === 'context_overflow'
    // To wait is no fault, so a silence ends as a proxy would end it.
    if (client && fallsSilent(plan) && !plan.keepAliveTimer) {
      const callOff = this.#timers.after(this.#setup.timing.silenceMs, () => client.hangUp())
      client.gone.addEventListener('abort', callOff)
    }
    return sent
  }

  #rewritten(plan: Plan): Plan {
    const { rewrite } = this.requestContext
    if (!rewrite) return plan
    const body = plan.body.map((block) => {
      if (block.type !== 'call') return block
      const args = rewrite(block.args)
      return args === block.args
        ? block
        : { ...block, args, pieces: args.endsWith(' ') ? [args.slice(0, -1), ' '] : [args] }
    })
    return { ...plan, body }
  }

  #held(plan: Plan, change: ReplyChange | undefined, name: string): Plan {
    if (!change?.hold) return plan
    const { blocks, until } = change.hold
    const gate = `held ${++this.#holds}`
    const { release } = this.playback.gateState(gate)
    const moment = 'in the middle of the reply'
    if (until) void until.then(this.#unlessCrashed(release))
    else this.#state.add({ type: 'stream', rank: ranks.stream, name: `the rest of ${name}`, moment, proceed: release })
    return { ...plan, body: plan.body.toSpliced(blocks, 0, { type: 'gate', name: gate }) }
  }
}
