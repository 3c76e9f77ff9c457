// What the first undisturbed run shows of an agent. That run is played in the script's order, as `mockProvider` plays
// it, so it tells which request each step answers, which agent asks it, and which step ends each exchange. Later runs
// find their place in the script by this, and a law asks no more of the agent than it does here.

import { blocksOf, isFault } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { parseObject } from '../../model/fields.ts'
import { contentText, type ResultItem } from '../../model/items.ts'
import type { Slot } from './calls.ts'
import { entriesOf, isScripted, type Ledger, type ReplyEntry, type RequestEntry, type Shown } from './ledger.ts'
import { likeness, openingOf, toolsOf, unstamped, wordsIn } from './prompts.ts'

/** A step, as it was served. */
export interface KnownStep {
  lane: number
  position: number
  exchange: number
  request: CapturedRequest
  /** The names of the tools that its request offered. */
  tools: string
  /** The latest step of this lane and exchange whose calls its request showed, or -1. */
  anchor: number
  agent?: string
  reply: ReplyEntry
  /** It is text, or a call that the agent takes as its answer and never runs. */
  isAnswer: boolean
  /** It is the answer that ends its exchange. */
  isFinal: boolean
}

export interface Calibration {
  steps: readonly KnownStep[]
  exchanges: number
  /** By a slot's key: the result that the agent showed the model. */
  results: ReadonlyMap<string, ResultItem>
  /** By a slot's key: what its wrapped tool returned. */
  returns: ReadonlyMap<string, unknown>
  /** The keys of the slots whose calls the agent shows as calls, and not as text. */
  shownAsCalls: ReadonlySet<string>
  /** Tools whose work is that another agent speaks. */
  delegates: ReadonlySet<string>
}

/** As OpenAI Agents, LangGraph, ADK and AutoGen name them. */
export const handoffName = /^(transfer_(back_)?to_|hand_?off(_to_|$))/i

export function textIn({ plan }: Pick<ReplyEntry, 'plan'>): string {
  return blocksOf(plan)
    .flatMap((block) => (block.type === 'text' ? block.text : []))
    .join('')
}

/** `from` is the first position of the exchange. */
export function anchorOf({ calls, summarised }: Shown, lane: number, from: number): number {
  let anchor = -1
  for (const slots of [calls.keys(), summarised])
    for (const slot of slots) if (slot.lane === lane && slot.position >= from) anchor = Math.max(anchor, slot.position)
  return anchor
}

/** Instructions may hold the time or some state, so they need only be much alike. */
function isSameAgent(one: KnownStep, other: KnownStep): boolean {
  const [first = '', second = ''] = [one.request.instructions, other.request.instructions]
  return one.tools === other.tools && (first === second || likeness(wordsIn(first), wordsIn(second)) >= 0.6)
}

/** The calls of a reply that give the word to the agent of the next step. */
function delegatesIn({ reply }: KnownStep, next: KnownStep): Slot[] {
  const calls = blocksOf(reply.plan).filter((block) => block.type === 'call')
  const opening = openingOf(next.request)
  return reply.slots.filter((slot, index) => {
    if (next.request.tools.some(({ name }) => name === slot.name)) return false
    const values = Object.values(parseObject(calls[index]?.args ?? '') ?? {})
    // A handoff's result is in the next agent's history. An agent inside a tool speaks before there is one.
    if (next.reply.to.shown.calls.get(slot)) return handoffName.test(slot.name) || values.length === 0
    return (
      handoffName.test(slot.name) ||
      values.some((value) => typeof value === 'string' && opening.includes(unstamped(value)))
    )
  })
}

/** Gives each step its agent's name, and finds the tools that lead from one agent to another. */
function nameAgents(steps: readonly KnownStep[]): Set<string> {
  const delegates = new Set<string>()
  const agents: KnownStep[] = []
  let before: KnownStep | undefined
  for (const step of steps) {
    const isChange = before && (before.lane !== step.lane || !isSameAgent(before, step))
    const leading = before && isChange && !step.reply.to.isAside ? delegatesIn(before, step) : []
    for (const { name } of leading) delegates.add(name)
    if (!step.reply.to.isAside) before = step
    if (step.lane > 0) continue
    const known = agents.find((agent) => isSameAgent(agent, step))
    const name = leading[0]?.name.replace(handoffName, '').replace(/^to_/, '')
    step.agent = known ? known.agent : agents.length === 0 ? undefined : name || `agent ${agents.length + 1}`
    if (!known) agents.push(step)
  }
  return delegates
}

/** The last main step, or the last of a lane that took over. An answer may be followed by a judge's verdict on it. */
function finalOf(steps: readonly KnownStep[], value: unknown): KnownStep | undefined {
  const lastMain = steps.findLastIndex(({ lane }) => lane === 0)
  const closing = steps.slice(Math.max(0, lastMain)).filter(({ isAnswer }) => isAnswer)
  const last = closing[0]?.lane === 0 ? closing[0] : (closing.findLast(({ reply }) => !reply.to.isAside) ?? closing[0])
  const returned = steps.findLast(
    ({ isAnswer, reply }) => isAnswer && typeof value === 'string' && textIn(reply) === value.trim(),
  )
  return returned?.lane === 0 && last ? returned : last
}

/** `surplus` requests got a step again, because the script had run out. */
export function calibrationOf(ledger: Ledger, wrapped: ReadonlySet<string>): Calibration {
  const requests = entriesOf(ledger, 'request').map(([entry]) => entry)
  const replies = entriesOf(ledger, 'reply').flatMap(([reply]) => (isScripted(reply.to.purpose) ? reply : []))
  const results = new Map<string, ResultItem>()
  const shownAsCalls = new Set<string>()
  for (const { shown } of requests.filter(({ purpose }) => isScripted(purpose))) {
    for (const [{ key }, result] of shown.calls) {
      shownAsCalls.add(key)
      if (result && !results.has(key)) results.set(key, result)
    }
  }
  const isLastOfItsAgent = (to: RequestEntry): boolean =>
    !requests.slice(requests.indexOf(to) + 1).some((later) => later.thread === to.thread && isScripted(later.purpose))
  const steps: KnownStep[] = []
  const firstPositions = new Map<string, number>()
  for (const reply of replies.toSorted((a, b) => a.to.request.number - b.to.request.number)) {
    const { lane, position, exchange, request, shown, agent } = reply.to
    if (position === undefined) continue
    const from = firstPositions.get(`${lane} ${exchange}`) ?? position
    firstPositions.set(`${lane} ${exchange}`, from)
    const isUnrun = ({ name, key }: Slot): boolean => !wrapped.has(name) && !shownAsCalls.has(key)
    const isAnswer =
      !isFault(reply.plan) && (reply.slots.length === 0 || (reply.slots.every(isUnrun) && isLastOfItsAgent(reply.to)))
    const [tools, anchor] = [toolsOf(request), anchorOf(shown, lane, from)]
    steps.push({ lane, position, exchange, request, tools, anchor, agent, reply, isAnswer, isFinal: false })
  }
  const ends = entriesOf(ledger, 'settled').filter(([{ purpose }]) => purpose === 'script')
  for (const [exchange, own] of Map.groupBy(steps, (step) => step.exchange)) {
    const final = finalOf(own, ends[exchange - 1]?.[0].value)
    for (const step of own) step.isFinal = step.lane === final?.lane && step.position === final.position
  }
  const returns = new Map(
    entriesOf(ledger, 'finished').flatMap(([{ use, result }]) => (use.call ? [[use.call.slot.key, result]] : [])),
  )
  const exchanges = entriesOf(ledger, 'sent').filter(([{ purpose }]) => purpose === 'script').length
  return { steps, exchanges, results, returns, shownAsCalls, delegates: nameAgents(steps) }
}

/** Whether a result reads as the undisturbed run's does, but for its numbers. */
export function isUsualResult({ results }: Calibration, slot: Slot, result: ResultItem): boolean {
  const usual = results.get(slot.key)
  const form = ({ content }: ResultItem): string => contentText(content).replace(/\d+/g, '0')
  return !!usual && !usual.isError && !result.isError && form(usual) === form(result)
}
