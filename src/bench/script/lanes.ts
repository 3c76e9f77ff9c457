import { contentText, type Item } from '../../model/items.ts'
import type { HistoryView } from '../../model/shared-history.ts'
import type { LaneCondition } from './format.ts'
import type { CapturedRequest } from './request.ts'

export type LaneTest = (request: CapturedRequest, history: HistoryView) => boolean

/** `*` matches anything, and letter case does not count. */
export function patternOf(glob: string): RegExp {
  const literals = glob.split('*').map((literal) => literal.replace(/\W/g, '\\$&'))
  return new RegExp(`^${literals.join('.*')}$`, 'i')
}

/** Searches each item of a log once, however often the log grows. */
function inputSearch(text: string): (history: HistoryView) => boolean {
  const searchedUpTo = new WeakMap<readonly Item[], number>()
  return ({ log, length }) => {
    let at = searchedUpTo.get(log) ?? 0
    for (; at < length; at++) {
      const item = log[at] as Item
      if (item.type === 'input' && contentText(item.content).includes(text)) break
    }
    searchedUpTo.set(log, at)
    return at < length
  }
}

/** Tells whether a request meets every condition of a lane. */
export function laneTest({ model, header = {}, noTools, contains }: LaneCondition): LaneTest {
  const pattern = model === undefined ? undefined : patternOf(model)
  const inInputs = inputSearch(contains ?? '')
  return (request, history) =>
    (!pattern || pattern.test(request.model ?? '')) &&
    (noTools === undefined || noTools === (request.tools.length === 0)) &&
    Object.entries(header).every(([name, text]) => request.raw?.headers[name.toLowerCase()]?.includes(text)) &&
    (contains === undefined || request.instructions?.includes(contains) || inInputs(history))
}
