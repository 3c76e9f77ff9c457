// How a reply is delivered makes no difference to what comes of it.

import { excerpt } from '../../text/words.ts'
import { effectsOf, endingOf, entriesOf, has, isScripted } from '../world/ledger.ts'
import { errorLine } from '../world/story.ts'
import { retriedAttempts } from './excuses.ts'
import { effectKeys } from './habits.ts'
import type { Breach, Evidence, LawDefinition } from './law.ts'

function* afterReshape({ ledger, habits: { outcome } }: Evidence): Generator<Breach> {
  const ending = endingOf(ledger)
  // What another law explains is no second finding.
  if (!ending || !outcome || has(ledger, 'refused', 'stuck')) return
  const at = ledger.indexOf(ending)
  const replies = entriesOf(ledger, 'reply').filter(([{ to }]) => isScripted(to.purpose))
  const notes = replies.flatMap(([{ note }]) => note ?? [])
  if (ending.error) {
    const mayBeOutOfTurns = notes.some(({ addsTurns }) => addsTurns) && replies.length >= outcome.replies
    const how = errorLine(ending.error.thrown, 200)
    // A budget of tokens may be meant to end such a run.
    if (ledger.some((entry) => entry.type === 'finished' && entry.isLengthened))
      yield { at, message: `The agent fails on a long result: ${how}`, isAdvice: true }
    else if (!mayBeOutOfTurns)
      yield {
        at,
        message: `The agent fails on a reply that says the same as one it accepts: ${how}`,
      }
    return
  }
  const own = effectKeys(ledger)
  const lacking = [...outcome.effects].find(([key]) => !own.has(key))?.[1]
  if (lacking) {
    const other = effectsOf(ledger).find(([{ use }]) => use.label === lacking.label)
    const how = other ? 'ran with other arguments than' : 'did not run, as it does'
    yield {
      at,
      tool: lacking.name,
      message: `${lacking.label} ${how} when the same reply is delivered in the usual way.`,
    }
    return
  }
  const { value } = ending
  if (typeof value !== 'string' || !outcome.text) return
  const text = notes.reduce((rest, { added }) => (added ? rest.replace(added.trim(), '') : rest), value).trim()
  if (outcome.isWholeValue ? text !== outcome.text : !text.includes(outcome.text))
    yield {
      at,
      message: `The agent gave "${excerpt(value, 80)}", and the model had answered "${excerpt(outcome.text, 80)}".`,
    }
}

/** A result that has the failed attempt's text before the retry's. */
function* afterRetry({ ledger, habits: { outcome } }: Evidence): Generator<Breach> {
  const ending = endingOf(ledger)
  const text = typeof ending?.value === 'string' && ending.value.trim()
  if (!ending || !text || !outcome?.text || !outcome.isWholeValue || retriedAttempts(ledger).length === 0) return
  const before = text.slice(0, -outcome.text.length).trim()
  if (before && text.endsWith(outcome.text) && outcome.text.startsWith(before))
    yield {
      at: ledger.indexOf(ending),
      message: `The agent gave "${excerpt(text, 80)}", with the text of an attempt that failed.`,
    }
}

export const sameOutcome: LawDefinition = {
  name: 'same-outcome',
  harm: 'misreported',
  cure: 'Read the whole reply, whatever its shape or stop reason, and begin each attempt with nothing from the last.',
  needs: [],
  applies: ({ kinds, ledger }) =>
    kinds.includes('reshape') || ledger.some((entry) => entry.type === 'reply' && entry.note?.overHttp),
  *check(evidence) {
    const { ledger, kinds } = evidence
    if (kinds.length > 0 && kinds.every((kind) => kind === 'reshape')) yield* afterReshape(evidence)
    // A program prints as it goes, and cannot take back what it has printed.
    else if (!evidence.isPrinted) yield* afterRetry(evidence)
    const ending = endingOf(ledger)
    const last = ledger.findLast((entry) => entry.type === 'reply' && isScripted(entry.to.purpose))
    const control = last?.type === 'reply' && kinds.length === 1 && last.note?.overHttp
    if (!control || !ending?.error) return
    const message =
      'The agent survives an overload error over HTTP, but fails on the same error at the start of a stream.'
    yield { at: ledger.indexOf(ending), message, control }
  },
}
