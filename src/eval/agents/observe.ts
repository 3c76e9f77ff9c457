import type { SavedRequest, Transcript } from '../../bench/record/transcript.ts'
import { errorKinds } from '../../model/errors.ts'
import { excerpt } from '../../text/words.ts'
import { TrialError } from '../errors.ts'
import type { Trial } from '../results/format.ts'
import { sum } from '../results/statistics.ts'

/** A request that was dropped sooner was not waited for. */
const minWaitMs = 1000

/** The two kinds left out may be the agent's own doing: see `isOwnFault`. */
export const outageKinds: ReadonlySet<string> = new Set(
  errorKinds.filter((kind) => kind !== 'invalid_request' && kind !== 'context_overflow'),
)

export function usageOf({ requests }: Transcript): NonNullable<Trial['usage']> {
  const usages = requests.flatMap(({ outcome, reply }) => (outcome === 'answered' && reply ? reply.usage : []))
  return {
    requests: requests.length,
    inputTokens: sum(usages.map(({ inputTokens }) => inputTokens)),
    outputTokens: sum(usages.map(({ outputTokens }) => outputTokens)),
    models: [...new Set(requests.flatMap(({ model }) => model ?? []))],
  }
}

/** A call is `unknown` if its result never came back, or if the protocol has no flag for an error. */
export function toolsOf({ requests, items }: Transcript): NonNullable<Trial['tools']> {
  const tools = { succeeded: 0, failed: 0, unknown: 0 }
  const waiting = new Set<string>()
  for (const { history, outcome, reply } of requests) {
    // From the end, because where an id is used twice the later result is the new one.
    for (const item of history.add.map((index) => items[index]).reverse()) {
      if (item?.type !== 'result' || !waiting.delete(item.callId ?? '') || item.isError === undefined) continue
      tools.unknown--
      tools[item.isError ? 'failed' : 'succeeded']++
    }
    for (const block of outcome === 'answered' ? (reply?.blocks ?? []) : []) {
      if (block.type !== 'call') continue
      waiting.add(block.id)
      tools.unknown++
    }
  }
  return tools
}

/** The statuses that say that the request is wrong. Any other speaks of the service, whatever its class. */
const refusals = [400, 422]

/** Whether a request failed for what the agent sent or its model wrote. `answered` are those that were served. */
function isOwnFault(
  { fault = '', status, reported, breaks = [], reply }: SavedRequest,
  answered: readonly SavedRequest[],
): boolean {
  const isUnreadableCall = reported?.kind === 'malformed'
  if (fault === 'context_overflow' || isUnreadableCall) return true
  if (outageKinds.has(fault)) return false
  // A script's failure has a status only if it was given one.
  const scripted = (reply?.ending.type === 'fail' && reply.ending.status) || 400
  const isRefusal =
    status === undefined ? refusals.includes(scripted) : reported && refusals.includes(reported.status ?? 400)
  // A server may be more lenient than our rules, so only a rule that no served request broke is a reason.
  const breaksRule = breaks.some((rule) => !answered.some((served) => served.breaks?.includes(rule)))
  // A wrong model name is refused too, and then not even the first request is served.
  return Boolean(isRefusal) && (breaksRule || answered.length > 0)
}

function troubleOf(request: SavedRequest, answered: readonly SavedRequest[]): string | undefined {
  const { outcome, fault = '', problem, reply, status = 200 } = request
  if (outcome === 'unscripted') return `had no answer in the script. ${excerpt(problem?.message ?? '', 400)}`
  if (outcome === 'cut') return `was cut off (${fault}).`
  if (outcome !== 'failed' || isOwnFault(request, answered)) return undefined
  const how = fault === 'invalid_request' && status >= 400 ? `HTTP ${status}` : fault
  const said = reply?.ending.type === 'fail' && reply.ending.message
  return `failed with ${how}${said ? `: ${excerpt(said, 400)}` : '.'}`
}

const isOpen = ({ outcome }: SavedRequest): boolean => outcome === 'aborted' || outcome === 'pending'
const isRetry = ({ history }: SavedRequest): boolean => history.add.length === 0

/** An agent may also leave a reply that it has read enough of, so one that had begun counts only if it was a retry. */
function wasGivenUp(request: SavedRequest): boolean {
  const { reply, startedAt, endedAt = startedAt } = request
  return isOpen(request) && (isRetry(request) || (!reply?.blocks.length && endedAt - startedAt >= minWaitMs))
}

function lastTroubleIn(
  requests: readonly SavedRequest[],
  wasStopped: boolean,
  answered: readonly SavedRequest[],
): string | undefined {
  const settled = requests.findLast((request) => !isOpen(request))
  const trouble = settled && troubleOf(settled, answered)
  if (trouble) return `Request ${settled.number} ${trouble}`
  const last = requests.at(-1)
  if (wasStopped || !last || !wasGivenUp(last)) return undefined
  return `Request ${last.number} never ended, and the agent gave up waiting.`
}

/** The time in requests that came to nothing, with the waits before their retries. */
function lostMs(requests: readonly SavedRequest[], answered: readonly SavedRequest[], endedAt: number): number {
  const losses = requests.map((request, index) => {
    const next = requests[index + 1]
    const isLost = isOpen(request) ? !next || isRetry(next) : troubleOf(request, answered)
    return isLost ? (next?.startedAt ?? endedAt) - request.startedAt : 0
  })
  return sum(losses)
}

/** An outage that the agent did not get past. One that a retry cured is none, unless it used up the agent's time. */
export function outageOf({ requests, tools, startedAt, endedAt }: Transcript, ended: string): TrialError | undefined {
  const withTools = requests.filter((request) => tools[request.tools]?.length)
  const conversation = withTools.length > 0 ? withTools : requests
  // Titles and summaries are asked for without tools. Their fate matters only where it ended the agent.
  // By order and not by time, since an agent may go on before the reply's connection is seen to close.
  const lastNumber = conversation.at(-1)?.number ?? 0
  const afterwards = ended === 'abnormally' ? requests.filter(({ number }) => number > lastNumber) : []
  const answered = requests.filter(({ outcome }) => outcome === 'answered')
  const wasStopped = ended === 'timeout' || ended === 'flood'
  let trouble = lastTroubleIn(conversation, wasStopped, answered) ?? lastTroubleIn(afterwards, false, answered)
  if (ended === 'timeout' && lostMs(conversation, answered, endedAt) > (endedAt - startedAt) / 2) {
    trouble ??= "Over half of the agent's time went on requests that failed or never ended."
  }
  return trouble ? new TrialError('model', trouble) : undefined
}
