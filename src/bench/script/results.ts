import { contentText } from '../../model/items.ts'
import { asSent } from '../../secrets/request.ts'
import { didYouMean, excerpt } from '../../text/words.ts'
import { stepsOf } from './compile.ts'
import { conversationOf } from './conversation.ts'
import { UndecidedError, VerifyError } from './errors.ts'
import type { PlaybackView } from './playback-view.ts'
import type { CallBlock } from './reply.ts'
import type { CapturedRequest, CapturedResult } from './request.ts'

/** A request for a failure message: its step, that step's line, and its conversation. */
export function showRequest(playback: PlaybackView, request: CapturedRequest, callId?: string): string {
  const step = playback.stepOf(request)
  return `Request ${request.number}${step ? `, answered by ${step.label()}` : ''}:\n${conversationOf(request, callId)}`
}

/** The result for a call, unless the request shows a later call with the same id still open. */
function resultIn(request: CapturedRequest, sentId: string): CapturedResult | undefined {
  const item = request.items.findLast(
    (item) => (item.type === 'result' && item.callId === sentId) || (item.type === 'call' && item.id === sentId),
  )
  if (item?.type !== 'result') return undefined
  const { content, isError } = asSent(item)
  return { callId: sentId, text: contentText(content), content, isError, request: request.number }
}

/** The result of the call's latest answered serving, from the first request that carried it. */
function findResult(playback: PlaybackView, callId: string): CapturedResult | undefined {
  for (const sentId of playback.idsOf(callId).toReversed()) {
    for (const request of playback.requests.slice(playback.askerOf(sentId)?.number)) {
      const result = resultIn(request, sentId)
      if (result) return result
    }
  }
  return undefined
}

/** False for an id that no step could ever send, as a slip of the pen is. */
function mayBeSent({ script }: PlaybackView, callId: string): boolean {
  const sends = ({ id }: CallBlock): boolean =>
    id === '' ? callId.startsWith('call_') : callId === id || callId.replace(/-\d+$/, '') === id
  return stepsOf(script).some(({ plan }) => !plan || plan.body.some((block) => block.type === 'call' && sends(block)))
}

export function resultOf(playback: PlaybackView, callId: string): CapturedResult {
  const result = findResult(playback, callId)
  if (result) return result
  const sentId = playback.idsOf(callId).at(-1) as string
  const asker = playback.askerOf(sentId)
  if (!asker) {
    const ids = playback.scriptedIds
    const known = ids.length > 0 ? `The calls so far: ${excerpt(ids.join(', '), 300)}.` : 'It has made no calls yet.'
    const Failure = mayBeSent(playback, callId) ? VerifyError : UndecidedError
    throw new Failure(`The model never made a call "${excerpt(callId)}".${didYouMean(callId, ids)} ${known}`)
  }
  if (playback.requests.slice(asker.number).some(({ forgotten }) => forgotten)) {
    throw new UndecidedError(
      `The server no longer holds the requests that followed the call "${excerpt(callId)}". Ask sooner, or give each test a session of its own.`,
    )
  }
  const last = playback.requests.at(-1) as CapturedRequest
  const after = last === asker ? 'No request came after it.' : showRequest(playback, last, sentId)
  throw new VerifyError(`Call "${excerpt(callId)}" of ${playback.stepOf(asker)?.label()} was never answered.\n${after}`)
}
