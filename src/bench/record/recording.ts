import { excerpt } from '../../text/words.ts'
import type { PartObject, ScriptObject, Step } from '../script/format.ts'
import { laneTest } from '../script/lanes.ts'
import type { CapturedRequest } from '../script/request.ts'
import type { RuleName } from '../script/rule-names.ts'
import { lanesFor } from './lanes.ts'
import { partsOf, type Said, stepOf } from './step.ts'
import type { Setup } from './transcript.ts'

/** One request and what it got, from a proxy, a transcript or a stored run. */
export interface Take
  extends Pick<
    CapturedRequest,
    'number' | 'model' | 'instructions' | 'items' | 'tools' | 'lane' | 'outcome' | 'problem'
  > {
  reply?: Said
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

const overflow: Said = { blocks: [], ending: { type: 'fail', kind: 'context_overflow' } }
/** A raw stream has the provider's own signatures and ids, which the mock does not know when they come back. */
const rulesAgainstRaw: RuleName[] = ['signature', 'stored-state']

/** The rule by which the mock will refuse this request, as the provider did, without using a step. */
function refusalOf({ outcome, problem, breaks, reply }: Take): string | undefined {
  if (outcome === 'rejected') return problem?.rule === 'context-window' ? undefined : problem?.rule
  const ending = reply?.ending
  return ending?.type === 'fail' && ending.kind === 'invalid_request' && !ending.status ? breaks?.[0] : undefined
}

function notesOf({ outcome, leftOut = [], breaks, notes = [], reply }: Take, parts: readonly PartObject[]): string[] {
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
function withoutPlainNamespaces(said: Said, tools: Take['tools']): Said {
  const blocks = said.blocks.map((block) => {
    if (block.type !== 'call' || block.namespace === undefined) return block
    const offers = tools.filter(({ name }) => name === block.name)
    return offers.length === 1 && offers[0]?.namespace === block.namespace ? { ...block, namespace: undefined } : block
  })
  return { ...said, blocks }
}

function laneFinder(lanes: Setup['lanes']): (take: Take) => string | undefined {
  const tests = lanes.map(({ name, when }) => ({ name, accepts: laneTest(when) }))
  return (take) => {
    const request: CapturedRequest = { ...take, protocol: 'model', stream: false, reply: [] }
    return tests.find(({ accepts }) => accepts(request, { log: take.items, length: take.items.length }))?.name
  }
}

/** With no `setup`, the lanes are worked out from the requests. With one, each take names its lane. */
export function recordingOf(all: readonly Take[], setup?: Setup): Recording {
  const notes: string[] = []
  const takes = all.flatMap((take) => {
    const rule = refusalOf(take)
    const reply = take.outcome === 'rejected' ? overflow : take.reply
    if (rule)
      notes.push(
        `Request ${take.number} has no step. It breaks the rule "${excerpt(rule)}", so the mock refuses it too.`,
      )
    else if (take.outcome === 'unscripted') notes.push(`Request ${take.number} has no step, because it got no answer.`)
    return reply && !rule ? { ...take, reply } : []
  })
  const lanes = setup?.lanes ?? lanesFor(takes)
  const laneOf = setup ? ({ lane }: Take) => lane : laneFinder(lanes)
  const steps = new Map<string | undefined, Step[]>(
    [undefined, ...lanes.map(({ name }) => name)].map((name) => [name, []]),
  )
  const rulesOff = new Set(setup?.rulesOff)
  const ids = new Set<string>()
  const places = takes.map((take) => {
    const found = laneOf(take)
    const lane = steps.has(found) ? found : undefined
    const parts = partsOf(withoutPlainNamespaces(take.reply, take.tools), ids)
    for (const rule of [...(take.breaks ?? []), ...(parts[0]?.raw ? rulesAgainstRaw : [])]) rulesOff.add(rule)
    // Whether a side request or an abandoned one is made at all often depends on timing.
    if (lane !== undefined || take.outcome === 'aborted')
      parts.push(...(parts.length > 0 ? [] : [{ say: '' }]), { optional: true })
    const step = (steps.get(lane) as Step[]).push(stepOf(parts))
    return { number: take.number, lane, step, notes: notesOf(take, parts) }
  })
  rulesOff.delete('request-shape')
  const script: ScriptObject = { version: 1, steps: steps.get(undefined) as Step[] }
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
