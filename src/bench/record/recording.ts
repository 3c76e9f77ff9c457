import { isPortableId } from '../../model/portable.ts'
import { excerpt } from '../../text/words.ts'
import type { PartObject, ScriptObject, Step } from '../script/format.ts'
import { laneTest } from '../script/lanes.ts'
import type { CapturedRequest } from '../script/request.ts'
import type { RuleName } from '../script/rule-names.ts'
import { lanesFor } from './lanes.ts'
import { partsOf, type RecordedReply, stepOf } from './step.ts'
import type { Setup } from './transcript.ts'

/** One request and what it got, from a proxy, a transcript or a stored run. */
export interface RecordedRequest
  extends Pick<
    CapturedRequest,
    'number' | 'model' | 'dialect' | 'instructions' | 'items' | 'tools' | 'lane' | 'outcome' | 'problem'
  > {
  reply?: RecordedReply
  leftOut?: readonly string[]
  breaks?: readonly RuleName[]
  /** Said above its step. */
  notes?: readonly string[]
}

/** A script, and what its reader should know of it. */
export interface Recording {
  script: ScriptObject
  /** Where each request went, and what is said above its step. */
  places: { number: number; lane?: string; step: number; notes: string[] }[]
  /** About the script as a whole. */
  notes: string[]
}

const overflow: RecordedReply = { blocks: [], ending: { type: 'fail', kind: 'context_overflow' } }
/** A raw stream has the provider's own signatures and ids, which the mock does not know when they come back. */
const rulesAgainstRaw: RuleName[] = ['signature', 'stored-state']

/** The rule by which the mock will refuse this request, as the provider did, without using a step. */
function refusalOf({ outcome, problem, breaks, reply }: RecordedRequest): string | undefined {
  if (outcome === 'rejected') return problem?.rule === 'context-window' ? undefined : problem?.rule
  const ending = reply?.ending
  return ending?.type === 'fail' && ending.kind === 'invalid_request' && !ending.status ? breaks?.[0] : undefined
}

function notesOf(
  { outcome, leftOut = [], breaks, notes = [], reply }: RecordedRequest,
  parts: readonly PartObject[],
): string[] {
  const lacking = excerpt(leftOut.join(', '), 400)
  const raw = parts[0]?.raw
  return [
    ...notes,
    raw && `Kept raw, so it plays only on streamed ${raw.protocol}${lacking && `. No part can say: ${lacking}`}.`,
    !raw && lacking && `Left out: ${lacking}.`,
    outcome === 'aborted' &&
      reply?.ending.type !== 'stop' &&
      'Abandoned here. The replay falls silent until the client leaves.',
    breaks?.includes('request-shape') && 'The mock cannot read this request, and will refuse it.',
  ].filter((text): text is string => Boolean(text))
}

/** The mock finds a namespace that the request makes plain, and a call without one plays on every protocol. */
function withoutPlainNamespaces(said: RecordedReply, tools: RecordedRequest['tools']): RecordedReply {
  const blocks = said.blocks.map((block) => {
    if (block.type !== 'call' || block.namespace === undefined) return block
    const offers = tools.filter(({ name }) => name === block.name)
    return offers.length === 1 && offers[0]?.namespace === block.namespace ? { ...block, namespace: undefined } : block
  })
  return { ...said, blocks }
}

/** Calls keep their ids, on which a client's bug may depend. `seen` has those so far, and gains this reply's. */
function* rulesAgainstIds({ blocks }: RecordedReply, seen: Set<string>): Generator<RuleName> {
  for (const block of blocks) {
    if (block.type !== 'call') continue
    if (seen.has(block.id)) yield 'duplicate-id'
    if (!isPortableId(block.id)) yield* ['id-format', 'id-length'] as const
    seen.add(block.id)
  }
}

function laneFinder(lanes: Setup['lanes']): (recorded: RecordedRequest) => string | undefined {
  const tests = lanes.map(({ name, when }) => ({ name, accepts: laneTest(when) }))
  return (recorded) => {
    const request: CapturedRequest = { ...recorded, protocol: 'model', stream: false, reply: [] }
    return tests.find(({ accepts }) => accepts(request, { log: recorded.items, length: recorded.items.length }))?.name
  }
}

/** With no `setup`, the lanes are worked out from the requests. With one, each request names its lane. */
export function recordingOf(all: readonly RecordedRequest[], setup?: Setup): Recording {
  const notes: string[] = []
  const answered = all.flatMap((recorded) => {
    const rule = refusalOf(recorded)
    const reply = recorded.outcome === 'rejected' ? overflow : recorded.reply
    if (rule)
      notes.push(
        `Request ${recorded.number} has no step. It breaks the rule "${excerpt(rule)}", so the mock refuses it too.`,
      )
    else if (recorded.outcome === 'unscripted')
      notes.push(`Request ${recorded.number} has no step, because it got no answer.`)
    return reply && !rule ? { ...recorded, reply } : []
  })
  const lanes = setup?.lanes ?? lanesFor(answered)
  const laneOf = setup ? ({ lane }: RecordedRequest) => lane : laneFinder(lanes)
  const steps = new Map<string | undefined, Step[]>(
    [undefined, ...lanes.map(({ name }) => name)].map((name) => [name, []]),
  )
  const rulesOff = new Set(setup?.rulesOff)
  const ids = new Set<string>()
  const places = answered.map((recorded) => {
    const found = laneOf(recorded)
    const lane = steps.has(found) ? found : undefined
    const parts = partsOf(withoutPlainNamespaces(recorded.reply, recorded.tools))
    for (const rule of rulesAgainstIds(recorded.reply, ids)) rulesOff.add(rule)
    for (const rule of [...(recorded.breaks ?? []), ...(parts[0]?.raw ? rulesAgainstRaw : [])]) rulesOff.add(rule)
    // Whether a side request or an abandoned one is made at all often depends on timing.
    if (lane !== undefined || recorded.outcome === 'aborted')
      parts.push(...(parts.length > 0 ? [] : [{ say: '' }]), { optional: true })
    const step = (steps.get(lane) as Step[]).push(stepOf(parts))
    return { number: recorded.number, lane, step, notes: notesOf(recorded, parts) }
  })
  rulesOff.delete('request-shape')
  // In a replay the host is the mock's, and no longer tells.
  const [dialect, otherDialect] = new Set(answered.map((recorded) => recorded.dialect ?? '')).values()
  const speaks = dialect && otherDialect === undefined && { dialect }
  const script: ScriptObject = { version: 1, ...speaks, steps: steps.get(undefined) as Step[] }
  const used = lanes.flatMap(({ name, when }) =>
    steps.get(name)?.length ? [[name, { when, steps: steps.get(name) }]] : [],
  )
  if (used.length > 0) script.lanes = Object.fromEntries(used)
  if (rulesOff.size > 0) {
    script.rules = Object.fromEntries([...rulesOff].map((rule) => [rule, false]))
    notes.push(
      `These rules are off, because the mock would refuse requests that were let through: ${[...rulesOff].join(', ')}.`,
    )
  }
  return { script, places, notes }
}
