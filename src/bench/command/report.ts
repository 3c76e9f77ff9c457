import { type Item, isReply, itemText } from '../../model/items.ts'
import type { Masker } from '../../secrets/masker.ts'
import { excerpt, plural } from '../../text/words.ts'
import { itemLine, row } from '../script/conversation.ts'
import type { PlaybackView } from '../script/playback-view.ts'
import type { CapturedRequest } from '../script/request.ts'
import type { CommandOutcome } from './play.ts'

const requestsShown = 100
const newItemsShown = 20
const piecesShown = 5

/** How the request ended, unless it was simply answered. */
function mishapOf({ outcome, fault, problem }: CapturedRequest): string | undefined {
  if (problem) return `${problem.rule ? `${problem.rule}: ` : ''}${excerpt(problem.message, 200)}`
  if (outcome === 'aborted') return 'the client left before the end'
  return outcome === 'answered' ? undefined : (fault ?? 'the reply was not finished')
}

/** One line for a server's log. */
export function logLineOf(request: CapturedRequest): string {
  const { number, protocol, model, lane, step, outcome, reply } = request
  const where = `${lane === undefined ? '' : `, lane "${excerpt(lane)}"`}${step ? `, step ${step}` : ''}`
  const said = reply.map((item) =>
    item.type === 'call' ? `call [${excerpt(item.id, 40)}] ${excerpt(item.name, 40)}` : item.type,
  )
  const head = `Request ${number} (${protocol}${model ? ` ${excerpt(model, 40)}` : ''}${where})`
  return `${head} ${outcome}: ${mishapOf(request) ?? (said.join(', ') || 'an empty reply')}`
}

function isSame(item: Item, other: Item | undefined): boolean {
  return item.type === other?.type && itemText(item) === itemText(other)
}

/** What the agent added since the lane's last request. Results go by call id, because agents rewrite histories. */
function newItems({ items }: CapturedRequest, before: readonly Item[]): Item[] {
  const answered = new Set(before.flatMap((item) => (item.type === 'result' ? item.callId : [])))
  const lastReply = items.findLastIndex(isReply)
  return items.filter((item, index) => {
    const isNewAtEnd = index > lastReply && !isSame(item, before[index])
    if (item.type === 'result') return isNewAtEnd || !answered.has(item.callId)
    return isNewAtEnd && item.type === 'input' && item.role === 'user'
  })
}

/** Agents put context of their own before the user's words, so each text of an input gets a line. */
function linesOf(item: Item): string[] {
  if (item.type !== 'input' || typeof item.content === 'string') return [itemLine(item)]
  return item.content.slice(-piecesShown).map((piece) => itemLine({ ...item, content: [piece] }))
}

function conversationLines(playback: PlaybackView, masker: Masker): string[] {
  const lastItems = new Map<string | undefined, readonly Item[]>()
  const lines = playback.requests.slice(0, requestsShown).flatMap((request) => {
    const added = newItems(request, lastItems.get(request.lane) ?? [])
    lastItems.set(request.lane, request.items)
    const step = playback.stepOf(request)
    const mishap = mishapOf(request)
    const body = [
      ...(added.length > newItemsShown ? [`… ${plural(added.length - newItemsShown, 'item')}`] : []),
      ...masker.data([...added.slice(-newItemsShown), ...request.reply]).flatMap(linesOf),
      ...(mishap ? [row(request.outcome, mishap)] : []),
    ]
    return [`Request ${request.number}${step ? `, ${step.label()}` : ''}`, ...body.map((line) => `  ${line}`)]
  })
  const more = playback.requests.length - requestsShown
  return more > 0 ? [...lines, `… ${plural(more, 'more request')}`] : lines
}

/** The conversation by call id, then each check, then the verdict. */
export function reportOf({ playback, checks, passed }: CommandOutcome, masker: Masker): string {
  const failed = checks.filter((check) => !check.passed).length
  const requests = plural(playback.requests.length, 'request')
  const report = [
    conversationLines(playback, masker).join('\n'),
    checks.map((check) => `${check.passed ? '✓' : '✗'} ${check.text.replaceAll('\n', '\n  ')}`).join('\n'),
    passed
      ? `Passed: ${plural(checks.length, 'check')}, ${requests}.`
      : `Failed: ${failed} of ${plural(checks.length, 'check')}, ${requests}.`,
  ]
  return masker.text(report.filter(Boolean).join('\n\n'))
}
