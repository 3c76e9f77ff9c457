import { masker } from '../../secrets/masker.ts'
import { excerpt, plural, printable } from '../../text/words.ts'
import { conversationOf } from './conversation.ts'
import { checkFiles, checkResults, type Files } from './expectations.ts'
import type { PlaybackView } from './playback-view.ts'
import type { CapturedRequest } from './request.ts'
import { showRequest } from './results.ts'

export const problemsShown = 3

/** An overflow is the script's own doing, and so is a rejection that it expects. */
export function isProblem(playback: PlaybackView, { problem }: CapturedRequest): boolean {
  if (!problem || problem.rule === 'context-window') return false
  return !playback.script.expect.rejected?.some((rule) => rule === problem.rule)
}

export function describeProblem(playback: PlaybackView, request: CapturedRequest): string {
  const { rule, message = '', callId } = request.problem ?? {}
  const conversation = conversationOf(request, callId)
  if (!rule) {
    const step = playback.stepOf(request)
    const head = `Request ${request.number} got no answer${step ? ` from ${step.label()}` : ''}.`
    return `${head} ${excerpt(message, 600)}\n${conversation}`.trimEnd()
  }
  const before =
    (callId && playback.askerOf(callId)) ||
    playback.requests.findLast(({ number, step }) => step && number < request.number)
  const origin = before && playback.stepOf(before)
  return [
    `Request ${request.number} broke the rule "${rule}"${origin ? `, after ${origin.label()}` : ''}.`,
    `  ${excerpt(message, 600)}`,
    conversation,
    `  If the test means to see this, add "${rule}" to the script's expect.rejected.`,
  ]
    .filter(Boolean)
    .join('\n')
}

/** The agent may have swallowed the 404, and gone on without whatever the real provider would have given it. */
export function describeUnknownRoutes(routes: Iterable<string>): { cause: string; cure: string } {
  const all = [...routes].map(printable)
  return {
    cause: `The mock has no route for ${all.join(', ')}, so the agent got a 404.`,
    cure: `If the agent does not need the answer, add allowRoutes: [${all.map((route) => JSON.stringify(route)).join(', ')}] to the script.`,
  }
}

function describeUnused(playback: PlaybackView, otherwiseSound: boolean): string[] {
  const unused = playback.unusedSteps()
  if (unused.length === 0) return []
  const lines = unused.slice(0, problemsShown).map(({ step, uses }) => {
    const how = uses === 0 ? 'was never used' : `was used ${uses} of ${step.times} times`
    return `${step.label().replace('step', 'Step')} ${how}.`
  })
  if (unused.length > problemsShown) lines.push(`${plural(unused.length - problemsShown, 'more step')} went unused.`)
  const last = playback.requests.at(-1)
  if (!last) lines.push('No request arrived. Is the agent pointed at this mock?')
  else if (otherwiseSound) {
    lines.push('If that is right, mark the step "optional". The agent stopped after this:', showRequest(playback, last))
  }
  return [lines.join('\n')]
}

/** Where the requests left the script: those rejected, unscripted or to an unknown route, and the steps that went unused. */
export function requestProblems(playback: PlaybackView): string[] {
  const failed = playback.requests.filter((request) => isProblem(playback, request))
  const problems = failed.slice(0, problemsShown).map((request) => describeProblem(playback, request))
  if (failed.length > problemsShown) problems.push(`${plural(failed.length - problemsShown, 'more request')} failed.`)
  for (const rule of playback.script.expect.rejected ?? []) {
    if (playback.requests.some(({ problem }) => problem?.rule === rule)) continue
    problems.push(`The script expects a request that breaks the rule "${rule}", and none did.`)
  }
  if (playback.unknownRoutes.size > 0) {
    const { cause, cure } = describeUnknownRoutes(playback.unknownRoutes)
    problems.push(`${cause}\n  ${cure}`)
  }
  const isSound = failed.length + playback.unknownRoutes.size === 0
  return [...problems, ...describeUnused(playback, isSound)].map((text) => masker().text(text))
}

/** All that `verify` objects to, in words. `files` is the folder of `expect.files`, or the files themselves. */
export function problemsOf(playback: PlaybackView, files: string | Files = process.cwd()): string[] {
  const unmet = [...checkResults(playback), ...checkFiles(playback.script.expect, files)].filter(
    ({ passed }) => !passed,
  )
  return [...requestProblems(playback), ...unmet.map(({ text }) => text)]
}
