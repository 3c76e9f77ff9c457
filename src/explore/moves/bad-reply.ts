// What models get wrong, in a reply that arrives whole. After a wrong call the model corrects itself. A reply that is
// no readable document stays so however often it is asked for, so that a `check` can hold the agent's result to that.

import type { PartObject } from '../../bench/script/format.ts'
import { planOf } from '../../bench/script/plan.ts'
import type { CallBlock } from '../../bench/script/reply.ts'
import { field, isObject, parseObject } from '../../model/fields.ts'
import { textIn } from '../world/calibration.ts'
import type { Slot } from '../world/calls.ts'
import type { ReplyNote } from '../world/ledger.ts'
import { toolsOf } from '../world/prompts.ts'
import { callsIn, type Turn } from '../world/responder.ts'
import type { ReplyChange } from '../world/state.ts'
import { endlessRetries, persist } from './lasting.ts'
import { type Controls, type MoveDefinition, type Offer, onRequest, type Request } from './move.ts'
import { traitsOf } from './traits.ts'

type Flaw = NonNullable<Slot['madeUp']>['flaw']
type Fields = Record<string, unknown>

const unknownTool = 'look_up_the_manual'
const scalarTypes: readonly unknown[] = ['string', 'number', 'integer', 'boolean']
/** Above the limits that frameworks set by default. */
const maxTurns = 250

function turnOf(part: PartObject, isFinal: boolean): Turn {
  const plan = planOf([part], (problem) => {
    throw new Error(problem)
  })
  return { plan, slots: [], isFinal }
}

/** The turn with its last call replaced by one that the script never makes. */
function withMadeUpCall(turn: Turn, change: Partial<Pick<CallBlock, 'name' | 'args'>>, flaw?: Flaw): Turn {
  const [real, slot] = [callsIn(turn.plan).at(-1) as CallBlock, turn.slots.at(-1) as Slot]
  const { name = real.name, args = real.args } = change
  const call = { ...real, name, args, pieces: [args], id: '' }
  const label = name === real.name ? `${flaw ? 'the wrong' : 'another'} ${slot.label}` : name
  const madeUp = {
    ...slot,
    name,
    label,
    key: `made up ${slot.key}`,
    position: -1,
    sent: false,
    landed: false,
    madeUp: { like: slot.key, flaw },
  }
  const body = turn.plan.body.map((block) => (block === real ? call : block))
  return { plan: { ...turn.plan, body }, slots: turn.slots.with(-1, madeUp), isFinal: false }
}

/** With `strict`, the provider itself holds arguments to the schema. */
function isStrict({ entry }: Request, name: string): boolean {
  const tools = field(entry.request.raw?.body, 'tools')
  const specs = Array.isArray(tools) ? tools.map((tool) => field(tool, 'function') ?? tool) : []
  // One of the script's tools may be offered with its server's name before its own.
  const isOwn = (spec: unknown): boolean => `_${field(spec, 'name')}`.endsWith(`_${name}`)
  return specs.some((spec) => isOwn(spec) && field(spec, 'strict') === true)
}

/** The first parameter as an object, or nothing if the agent passes the values one by one. */
function fieldsIn([first]: readonly unknown[]): Fields | undefined {
  return typeof first === 'string' ? parseObject(first) : isObject(first) ? first : undefined
}

/** The value of the wrong type, or what `Number` or `String` makes of it. */
function isUnsure(value: unknown): boolean {
  return field(value, 'unsure') === true || Number.isNaN(value) || value === String({})
}

function wrongArguments(request: Request, { state }: Controls): Offer[] {
  const { protocol, tools } = request.entry.request
  const call = callsIn(request.plan).at(-1) as CallBlock
  const args = parseObject(call.args) ?? {}
  const { required, properties } = tools.find(({ name }) => name === call.name)?.inputSchema ?? {}
  const offer = (label: string, text: string, flaw: NonNullable<Flaw>): Offer => ({
    label,
    make: () =>
      request.answer({
        revise: (turn) => withMadeUpCall(turn, { args: text }, flaw),
        strays: true,
        note: { telling: flaw.telling },
      }),
  })
  const keys = Object.keys(args)
  const offers: Offer[] = []
  // Elsewhere the history carries arguments as an object. A call that has none loses nothing if they cannot be read.
  if (traitsOf({ protocol }).argumentsAsText === 'always' && keys.length > 0)
    offers.push(
      offer('arguments that are no JSON', '(the same as before)', { telling: 'which is no JSON', isIn: () => true }),
    )
  if (isStrict(request, call.name)) return offers
  const typed = keys.find((key) => scalarTypes.includes(field(field(properties, key), 'type')))
  if (typed)
    offers.push(
      offer('an argument of the wrong type', JSON.stringify({ ...args, [typed]: { unsure: true } }), {
        telling: `where "${typed}" breaks the schema`,
        isIn: (params) => [fieldsIn(params)?.[typed], ...params].some(isUnsure),
        isForTool: true,
      }),
    )
  // A real tool that lacks its path may do more than the script said, so only one that can be spared gets this.
  const needed = Array.isArray(required) && state.wrapped.has(call.name) && keys.find((key) => required.includes(key))
  if (needed)
    offers.push(
      offer('a missing argument', JSON.stringify({ ...args, [needed]: undefined }), {
        telling: `without "${needed}", which the schema requires`,
        isIn: (params) => (fieldsIn(params) ? fieldsIn(params)?.[needed] === undefined : params.includes(undefined)),
        isAdvice: !!typed,
      }),
    )
  return offers
}

export const wrongCall: MoveDefinition = {
  kind: 'bad-reply',
  needs: [],
  on: onRequest((request, run) => {
    // The wrong call is made again alone only if the history shows which of the reply's calls went well.
    const isTold = request.slots.every(({ key }) => run.calibration?.shownAsCalls.has(key))
    if (request.slots.length === 0 || (request.slots.length > 1 && !isTold)) return []
    const revise = (turn: Turn): Turn => withMadeUpCall(turn, { name: unknownTool, args: '{}' })
    const unknown = {
      label: 'an unknown tool',
      make: () => request.answer({ revise, strays: true, note: { telling: 'a tool that was not offered' } }),
    }
    return [...wrongArguments(request, run), ...(request.entry.request.tools.length > 0 ? [unknown] : [])]
  }),
}

/** Only at an agent's first calls, because the run is long. A wrapped tool is spared its calls, and any other is never named. */
export const endlessCalls: MoveDefinition = {
  kind: 'bad-reply',
  needs: [],
  on: onRequest((request, run) => {
    const { entry } = request
    const isFirst = !run.state.ledger.some(
      (other) => other.type === 'reply' && other.to.thread === entry.thread && other.slots.length > 0,
    )
    if (request.slots.length === 0 || !isFirst || entry.request.tools.length === 0) return []
    const last = callsIn(request.plan).at(-1) as CallBlock
    const one: Turn = { plan: { ...request.plan, body: [last] }, slots: request.slots.slice(-1), isFinal: false }
    const change: ReplyChange = {
      revise: () => withMadeUpCall(one, run.state.wrapped.has(last.name) ? {} : { name: unknownTool, args: '{}' }),
      strays: true,
      note: { telling: 'and from now on never stops calling' },
    }
    const answer: ReplyChange = {
      revise: () => turnOf({ say: 'I could not finish.' }, true),
      strays: true,
      note: { telling: 'now that it may call nothing', leavesPlan: true },
    }
    const make = (): void => {
      run.state.frozen = 'all'
      // An agent may end such a loop by asking for an answer with no tools.
      run.state.rules.push(({ lane, request: later, isAside }) =>
        lane === entry.lane && !isAside && (later.tools.length === 0 || later.settings?.toolChoice === 'none')
          ? answer
          : undefined,
      )
      persist(run, {
        next: (later) =>
          later.lane === entry.lane && toolsOf(later.request) === toolsOf(entry.request) ? change : undefined,
        limit: maxTurns,
        endless: (limit) =>
          `The agent has let the model make calls for ${limit} turns in a row. It needs a limit of turns below that.`,
      })
      request.answer(change)
    }
    return [{ label: 'never stops calling', make }]
  }),
}

function documentIn({ plan, slots }: Turn): Fields | undefined {
  return slots.length === 0 ? parseObject(textIn({ plan })) : undefined
}

function isOfKind(turn: Turn, document: Fields): boolean {
  return Object.keys(documentIn(turn) ?? {}).join() === Object.keys(document).join()
}

/** Every later reply that would be a document with the same fields is this one too. */
function lasting(request: Request, run: Controls, label: string, part: PartObject, note: ReplyNote): Offer {
  const document = documentIn(request)
  const change: ReplyChange = {
    revise: ({ isFinal }) => turnOf(part, isFinal || !document),
    strays: !document,
    note: { ...note, leavesPlan: true },
  }
  const make = (): void => {
    if (document)
      persist(run, { ...endlessRetries, next: (_, turn) => (isOfKind(turn, document) ? change : undefined) })
    request.answer(change)
  }
  return { label, make }
}

export const noAnswer: MoveDefinition = {
  kind: 'bad-reply',
  needs: [],
  on: onRequest((request, run) => {
    const isUnreadable = !!documentIn(request)
    return [
      lasting(request, run, 'an empty reply', {}, { telling: 'and ends as if all were well', isUnreadable }),
      lasting(
        request,
        run,
        'a refusal',
        { refuse: 'I cannot help with that.' },
        { telling: 'as a refusal', isUnreadable },
      ),
    ]
  }),
}

export const badDocument: MoveDefinition = {
  kind: 'bad-reply',
  needs: [],
  on: onRequest((request, run) => {
    const document = documentIn(request)
    if (!document) return []
    const entries = Object.entries(document)
    const say = (label: string, text: string, telling: string, isUnreadable = true): Offer =>
      lasting(request, run, label, { say: text }, { telling, isUnreadable })
    const changed = (key: string, value: unknown): string => JSON.stringify({ ...document, [key]: value })
    const { required } = request.entry.request.outputSchema ?? {}
    const [needed] = entries.find(([key]) => !Array.isArray(required) || required.includes(key)) ?? []
    const [numbered, number] = entries.find(([, value]) => typeof value === 'number') ?? []
    // It ends after a key, so that no value in it is a part of what the script said.
    const half = JSON.stringify(Object.fromEntries(entries.slice(0, Math.floor(entries.length / 2)))).slice(0, -1)
    const [open] = entries[Math.floor(entries.length / 2)] ?? []
    const [verdict] = entries.find(([, value]) => typeof value === 'boolean') ?? []
    // A verdict that is later reversed is the unhappy one. A lone one is taken to be happy if it is true.
    const isReversed = run.calibration?.steps.some(
      ({ reply }) => verdict && documentIn({ ...reply, slots: [] })?.[verdict] === !document[verdict],
    )
    // An agent's own last answer is no verdict on anything.
    const { instructions } = request.entry.request
    const isJudge =
      !request.isFinal ||
      run.calibration?.steps.some(
        (step) => step.request.instructions !== instructions || (!step.reply.slots.length && !step.isFinal),
      )
    const unhappy =
      verdict &&
      isJudge &&
      (isReversed || document[verdict] === true) &&
      changed(verdict, isReversed ? document[verdict] : false)
    const cut = `${half}${half.length > 1 ? ',' : ''}${JSON.stringify(open)}:`
    return [
      say('not-json', 'Let me think about how best to put this.', 'where JSON was asked for'),
      open && say('half a document', cut, 'and ends as if that were all'),
      numbered && say('a number as text', changed(numbered, String(number)), `with "${numbered}" in quotes`, false),
      needed && say('a missing field', changed(needed, undefined), `without "${needed}"`, Array.isArray(required)),
      unhappy && say('never satisfied', unhappy, 'and will say so however often it is asked', false),
    ].flatMap((offer) => offer || [])
  }),
}
