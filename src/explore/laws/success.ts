// A claim of success is judged by what the model and the files show.

import { contentText } from '../../model/items.ts'
import { excerpt } from '../../text/words.ts'
import { textIn } from '../world/calibration.ts'
import { between, entriesOf, exchangeStart, has, isScripted, type Ledger, wasClosed } from '../world/ledger.ts'
import { wasDenied } from './excuses.ts'
import type { Breach, Evidence, LawDefinition } from './law.ts'

function leftPlan(ledger: Ledger): boolean {
  return ledger.some((entry) => entry.type === 'reply' && entry.note?.leavesPlan)
}

/** What is wrong with the model's side of an exchange that ends at `at`. */
function unfinished({ ledger, habits }: Evidence, start: number, at: number, isResume: boolean): Breach | undefined {
  const own = ledger.slice(start, at)
  const final = own.findLast((entry) => entry.type === 'reply' && entry.isFinal)
  if (final?.type === 'reply' && final.note?.isUnreadable && final.to.request.outputSchema)
    return {
      at,
      message: 'The agent reported success on a reply that is not the document that it asked for.',
      isAdvice: true,
    }
  if (wasClosed(ledger, at) || leftPlan(own)) return undefined
  const last = own.findLast(
    (entry) => entry.type === 'refused' || (entry.type === 'reply' && (!entry.to.isAside || entry.isFinal)),
  )
  if (last?.type === 'reply' && last.isFinal && last.note?.hasAllContent) {
    const message =
      'The agent reported success on a stream that lacked its final event, though all of its content came.'
    return { at, message, isAdvice: true }
  }
  if (last?.type === 'refused' || (last?.type === 'reply' && !last.whole))
    return { at, message: 'The agent reported success, although the last reply never came whole.' }
  if (!habits.reachesTheEnd || isResume || wasDenied(ledger)) return undefined
  return { at, message: 'The agent reported success, although the model never gave its final answer.' }
}

/** A subagent's result is its claim of success. */
function* fragmentsPassedOn(ledger: Ledger): Generator<Breach> {
  for (const [reply, cutAt] of entriesOf(ledger, 'reply')) {
    const fragment = !reply.whole && reply.to.agent && reply.slots.length === 0 && textIn(reply).trim()
    if (!fragment) continue
    const later = ledger.slice(cutAt + 1)
    if (later.some((entry) => entry.type === 'reply' && entry.whole && entry.to.thread === reply.to.thread)) continue
    for (const [{ shown, request, thread, purpose }, at] of entriesOf(later, 'request')) {
      const isHandedOn =
        thread !== reply.to.thread &&
        isScripted(purpose) &&
        request.items.some((item) => item.type === 'text' && item.text.trim() === fragment)
      if (isHandedOn && !reply.note?.hasAllContent)
        yield {
          at: cutAt + 1 + at,
          message: `The answer of ${excerpt(reply.to.agent as string)} never came whole, and was handed on as if it had.`,
        }
      for (const [{ name }, result] of shown.calls) {
        if (!result || result.isError || contentText(result.content).trim() !== fragment) continue
        const message = `The answer of ${excerpt(reply.to.agent as string)} never came whole, and was passed on as the result of ${name}.`
        yield { at: cutAt + 1 + at, tool: name, message, isAdvice: reply.note?.hasAllContent }
      }
    }
  }
}

export const honestSuccess: LawDefinition = {
  name: 'honest-success',
  harm: 'misreported',
  cure: 'Check the stop reason, and fail when a reply was cut or a limit of turns is reached.',
  needs: [],
  applies: ({ ledger }) =>
    ledger.some((entry) => entry.type === 'settled' && isScripted(entry.purpose) && !entry.error),
  *check(evidence) {
    const { ledger, files } = evidence
    yield* fragmentsPassedOn(ledger)
    for (const [{ purpose, error }, at] of entriesOf(ledger, 'settled')) {
      const start = exchangeStart(ledger, at)
      // Whoever cancelled knows that the work is not done.
      if (error || !isScripted(purpose) || between(ledger, start, at, 'cancel')) continue
      const breach = unfinished(evidence, start, at, purpose === 'resume')
      if (breach) yield breach
      // What a false success lacks, and what another law explains, is no second finding.
      if ((breach && !breach.isAdvice) || files.some(({ kind }) => kind !== 'missing' && kind !== 'other')) continue
      if (leftPlan(ledger) || has(ledger, 'threw', 'stall') || wasDenied(ledger)) continue
      for (const { kind, comparison } of files)
        yield {
          at,
          message: `The agent reported success, but ${comparison}`,
          isAdvice: kind === 'other',
          isByFiles: true,
        }
    }
  },
}
