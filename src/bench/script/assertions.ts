import { isDeepStrictEqual } from 'node:util'
import { type Item, itemText } from '../../model/items.ts'
import { masker } from '../../secrets/masker.ts'
import { checkOptions } from '../../text/options.ts'
import { didYouMean, excerpt, plural } from '../../text/words.ts'
import { type Bench, playbackOf } from './bench.ts'
import { itemLine } from './conversation.ts'
import { UndecidedError, VerifyError } from './errors.ts'
import type { PlaybackView } from './playback-view.ts'
import { type CapturedRequest, hasErrorFlag } from './request.ts'
import { resultOf, showRequest } from './results.ts'

/** Text that the result contains, a pattern that it matches, or conditions that all hold. */
export type ResultExpectation = string | RegExp | { equals?: string; contains?: string | RegExp; isError?: boolean }

/** Checks for any test runner. Each throws a `VerifyError`, or returns the others for chaining. */
export interface Assertions {
  /** The call's result came in the very next request of its lane, and is as expected. */
  answered(callId: string, expected?: ResultExpectation): Assertions
  /** The results are recorded in this order. That says nothing of the order in which the tools started or finished. */
  answeredInOrder(callIds: readonly string[]): Assertions
  /** A request offered these tools and, with `exactly`, no others. It is the latest main request unless numbered. */
  offered(names: readonly string[], options?: { exactly?: boolean; request?: number }): Assertions
  /** The text reached the model, and no request held it twice. */
  receivedOnce(text: string): Assertions
  /** Each main request began with the one before it, instructions and tools included, as a prompt cache needs. */
  keptPrefix(): Assertions
}

function refute(
  playback: PlaybackView,
  finding: string,
  request: CapturedRequest | undefined,
  callId?: string,
  Failure = request ? VerifyError : UndecidedError,
): never {
  throw new Failure(`${finding}\n${request ? showRequest(playback, request, callId) : 'No request arrived.'}`)
}

function checkList(check: string, list: readonly string[], example: string): void {
  if (!Array.isArray(list)) throw new TypeError(`${check} takes a list, as in ${check}(${example}).`)
}

function mainRequests(playback: PlaybackView): CapturedRequest[] {
  return playback.requests.filter(({ lane, outcome }) => lane === undefined && outcome !== 'rejected')
}

function answered(playback: PlaybackView, callId: string, expected: ResultExpectation = {}): void {
  if (typeof expected !== 'string' && !(expected instanceof RegExp)) {
    checkOptions('This check', expected, ['equals', 'contains', 'isError'])
  }
  const result = resultOf(playback, callId)
  const carrier = playback.requests[result.request - 1] as CapturedRequest
  const asker = playback.askerOf(result.callId)
  const step = asker && playback.stepOf(asker)
  const subject = `Call "${excerpt(callId)}"${step ? ` of ${step.label()}` : ''}`
  const wrong = (finding: string, request = carrier): never =>
    refute(playback, `${subject} ${finding}`, request, result.callId)
  const { main, sideLanes } = playback.script
  const inOrder = (sideLanes.find(({ name }) => name === asker?.lane) ?? main).follow === 'order'
  // Requests of another conversation do not count. Where many may open alike, only the call itself tells them apart.
  const continues = ({ items, step }: CapturedRequest): boolean =>
    items.some((item) => item.type === 'call' && item.id === result.callId) ||
    (inOrder && step !== asker?.step && isDeepStrictEqual(items[0], asker?.items[0]))
  const between = playback.requests.slice(asker?.number ?? carrier.number, carrier.number - 1)
  const skipped = between.find((request) => request.lane === asker?.lane && continues(request))
  if (skipped) wrong(`was answered only in request ${carrier.number}, not in the next one.`, skipped)
  const { equals, contains, isError } =
    typeof expected === 'string' || expected instanceof RegExp
      ? { contains: expected, equals: undefined, isError: undefined }
      : expected
  const got = `was answered with "${excerpt(masker().text(result.text), 400)}"`
  if (equals !== undefined && result.text !== equals) wrong(`${got}, not "${excerpt(equals, 400)}".`)
  if (contains !== undefined && !(contains instanceof RegExp) && !result.text.includes(contains))
    wrong(`${got}, which lacks "${excerpt(contains)}".`)
  if (contains instanceof RegExp && result.text.search(contains) < 0) wrong(`${got}, which does not match ${contains}.`)
  if (isError === undefined || isError === result.isError) return
  if (result.isError === undefined && !hasErrorFlag(carrier.protocol)) {
    const finding = `was answered over the ${carrier.protocol} protocol, which has no error flag. Check the text instead.`
    refute(playback, `${subject} ${finding}`, carrier, result.callId, UndecidedError)
  }
  if (isError !== (result.isError ?? false)) wrong(`${got}, ${isError ? 'not marked' : 'marked'} as an error.`)
}

function answeredInOrder(playback: PlaybackView, callIds: readonly string[]): void {
  checkList('answeredInOrder', callIds, "['first', 'second']")
  if (callIds.length === 0 || new Set(callIds).size < callIds.length) {
    throw new TypeError('answeredInOrder needs call ids, each of them once.')
  }
  const places = callIds.map((callId) => {
    const result = resultOf(playback, callId)
    const request = playback.requests[result.request - 1] as CapturedRequest
    const index = request.items.findLastIndex((item) => item.type === 'result' && item.callId === result.callId)
    return { callId, request, index }
  })
  const recorded = places.toSorted((a, b) => a.request.number - b.request.number || a.index - b.index)
  if (recorded.every((place, index) => place === places[index])) return
  const order = recorded.map(({ callId }) => callId).join(', ')
  const finding = `The results are recorded as ${excerpt(order)}, not as ${excerpt(callIds.join(', '))}.`
  refute(playback, finding, recorded.at(-1)?.request)
}

function offered(
  playback: PlaybackView,
  names: readonly string[],
  options: Parameters<Assertions['offered']>[1] = {},
): void {
  checkOptions('This check', options, ['exactly', 'request'])
  checkList('offered', names, "['read_file']")
  if (names.length === 0 && !options.exactly) {
    throw new TypeError('An empty list is always offered. To check for no tools, add { exactly: true }.')
  }
  const request = options.request === undefined ? mainRequests(playback).at(-1) : playback.requests[options.request - 1]
  if (!request)
    throw new UndecidedError(`There is no such request: ${plural(playback.requests.length, 'request')} arrived.`)
  const tools = request.tools.map(({ name }) => name)
  const missing = names.filter((name) => !tools.includes(name))
  if (missing[0] !== undefined) {
    refute(playback, `Not offered: ${excerpt(missing.join(', '))}.${didYouMean(missing[0], tools)}`, request)
  }
  const extra = tools.filter((name) => !names.includes(name))
  if (options.exactly && extra.length > 0) refute(playback, `Also offered: ${excerpt(extra.join(', '), 400)}.`, request)
}

function receivedOnce(playback: PlaybackView, text: string): void {
  if (typeof text !== 'string' || text === '') throw new TypeError('receivedOnce needs some text to look for.')
  let seen = false
  for (const request of playback.requests) {
    if (request.outcome === 'rejected') continue
    const given = request.items.filter(({ type }) => type === 'input' || type === 'result').map(itemText)
    const times = [request.instructions ?? '', ...given].reduce((sum, whole) => sum + whole.split(text).length - 1, 0)
    // Whoever negates this check means "never", and must not be told that twice will do.
    if (times > 1)
      refute(
        playback,
        `"${excerpt(text)}" reached the model ${times} times in one request.`,
        request,
        undefined,
        UndecidedError,
      )
    seen ||= times === 1
  }
  if (!seen) refute(playback, `"${excerpt(text)}" never reached the model.`, playback.requests.at(-1))
}

/** Both texts, from a little before their first difference. */
function contrast(was: string, now: string): string {
  let same = 0
  while (same < was.length && was[same] === now[same]) same++
  const from = (text: string): string => (same > 40 ? `…${excerpt(text.slice(same - 30))}` : excerpt(text))
  return `  was: ${from(was)}\n  now: ${from(now)}`
}

function prefixChange(before: CapturedRequest, after: CapturedRequest): string | undefined {
  if (before.instructions !== after.instructions) {
    return `the instructions changed.\n${contrast(before.instructions ?? '', after.instructions ?? '')}`
  }
  const [toolsWere, toolsAre] = [JSON.stringify(before.tools), JSON.stringify(after.tools)]
  if (toolsWere !== toolsAre) return `the tools changed.\n${contrast(toolsWere, toolsAre)}`
  const [were, are] = [before.items, after.items]
  // A cache marker may turn a string into a list of one text, and that is no change.
  const plain = (item: Item | undefined): unknown =>
    item && 'content' in item && typeof item.content === 'string'
      ? { ...item, content: [{ type: 'text', text: item.content }] }
      : item
  const index = were.findIndex((item, at) => !isDeepStrictEqual(plain(item), plain(are[at])))
  const [was, now] = [were[index], are[index]]
  if (!was) return undefined
  if (!now) return `item ${index + 1} is gone.\n  was: ${itemLine(was)}`
  const texts = was.type === now.type && itemText(was) !== itemText(now) ? itemText : JSON.stringify
  return `item ${index + 1} changed.\n${contrast(texts(was), texts(now))}`
}

function keptPrefix(playback: PlaybackView): void {
  const requests = mainRequests(playback)
  if (requests.length < 2) {
    refute(
      playback,
      'A prefix can only be compared between two requests, and fewer arrived.',
      requests[0],
      undefined,
      UndecidedError,
    )
  }
  requests.reduce((before, after) => {
    const change = prefixChange(before, after)
    if (change) refute(playback, `Between requests ${before.number} and ${after.number}, ${change}`, after)
    return after
  })
}

/** Checks what the agent sent to a `mockProvider` or a `scriptedModel`. */
export function assertThat(bench: Bench): Assertions {
  const playback = playbackOf(bench)
  const chained = <Args extends unknown[]>(check: (playback: PlaybackView, ...args: Args) => void) =>
    function assert(...args: Args): Assertions {
      try {
        check(playback, ...args)
      } catch (error) {
        // The runner's code frame should show the test's line, not ours.
        if (error instanceof VerifyError) Error.captureStackTrace(error, assert)
        throw error
      }
      return assertions
    }
  const assertions: Assertions = {
    answered: chained(answered),
    answeredInOrder: chained(answeredInOrder),
    offered: chained(offered),
    receivedOnce: chained(receivedOnce),
    keptPrefix: chained(keptPrefix),
  }
  return assertions
}
