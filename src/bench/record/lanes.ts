import { type Item, itemText } from '../../model/items.ts'
import type { LaneCondition } from '../script/format.ts'
import type { NeutralRequest } from '../script/request.ts'

interface NamedLane {
  name: string
  when: LaneCondition
}

type ClientRequest = Pick<NeutralRequest, 'model' | 'instructions' | 'items' | 'tools'>

/** Past this, the instructions are not a few fixed prompts, and would not be the same in a replay. */
const maxPurposes = 8

const isInput = (item: Item): boolean => item.type === 'input'
const openingOf = ({ items }: ClientRequest): string => items.filter(isInput).slice(0, 1).map(itemText).join()

function purposeOf({ instructions = '', items }: ClientRequest): string {
  const asked = `${instructions.slice(0, 500)} ${items.filter(isInput).slice(-1).map(itemText).join().slice(0, 500)}`
  return /\btitle\b/i.test(asked) ? 'title' : /\bsummar/i.test(asked) ? 'summary' : 'side'
}

/** A line that only these instructions have. One with a digit or a path may differ in the next run. */
function markOf(own: string, others: readonly string[]): string | undefined {
  const lines = own.split('\n', 50).map((line) => [...line.trim()].slice(0, 60).join(''))
  return lines.find((line) => line.length >= 12 && !/[\d/\\]/.test(line) && !others.some((text) => text.includes(line)))
}

/** Requests with different instructions may race, so each kind that can be told from the rest gets its own lane. */
function toollessLanes(requests: readonly ClientRequest[]): NamedLane[] {
  const kinds = [...new Map(requests.map((request) => [request.instructions?.replace(/\d+/g, ''), request])).values()]
  const marked = kinds.length > 1 && kinds.length <= maxPurposes
  const lanes = kinds.map((kind): NamedLane => {
    const others = marked ? kinds.flatMap((other) => (other === kind ? [] : (other.instructions ?? ''))) : []
    const contains = marked ? markOf(kind.instructions ?? '', others) : undefined
    return { name: purposeOf(kind), when: contains ? { noTools: true, contains } : { noTools: true } }
  })
  return [...lanes.filter(({ when }) => when.contains), ...lanes.filter(({ when }) => !when.contains).slice(0, 1)]
}

/** Another model that goes on with the main conversation is a fallback, and stays in the main steps. */
function modelLanes(requests: readonly ClientRequest[]): NamedLane[] {
  const byModel = [...Map.groupBy(requests, ({ model }) => model ?? '')]
  const [main, ...others] = byModel.toSorted(([, a], [, b]) => b.length - a.length)
  const identity = (request: ClientRequest): string => JSON.stringify([request.instructions, openingOf(request)])
  const mainOpenings = new Set(others.length > 0 ? main?.[1].map(identity) : [])
  return others
    .filter(([model, asked]) => model && !asked.some((request) => mainOpenings.has(identity(request))))
    .map(([model]) => ({ name: `model-${model.replace(/[^\w.-]+/g, '-').slice(0, 60)}`, when: { model } }))
}

/** Finds the requests that are no part of the main conversation, and conditions that will pick them out again. */
export function lanesFor(requests: readonly ClientRequest[]): NamedLane[] {
  const withTools = requests.filter(({ tools }) => tools.length > 0)
  const toolless = requests.filter(({ tools }) => tools.length === 0)
  const lanes = withTools.length > 0 ? [...toollessLanes(toolless), ...modelLanes(withTools)] : modelLanes(requests)
  const uses = new Map<string, number>()
  return lanes.map(({ name, when }) => {
    const nth = (uses.get(name) ?? 0) + 1
    uses.set(name, nth)
    return { name: nth === 1 ? name : `${name}-${nth}`, when }
  })
}
