// Laws on getting on: the provider accepts each request, the work ends, and the conversation can be continued.

import { excerpt } from '../../text/words.ts'
import {
  between,
  type EntryOf,
  entriesOf,
  exchangeStart,
  has,
  type LedgerEntry,
  lastIndexBefore,
  wasClosed,
} from '../world/ledger.ts'
import { errorLine } from '../world/story.ts'
import { wasDenied } from './excuses.ts'
import type { LawDefinition } from './law.ts'

export const pairedHistory: LawDefinition = {
  name: 'paired-history',
  harm: 'stuck',
  cure: "Give every call a result, also when it never ran, and send the model's items back as they came.",
  needs: [],
  applies: ({ ledger }) => has(ledger, 'request', 'refused'),
  *check({ ledger }) {
    for (const [{ request, isExpected, tool }, at] of entriesOf(ledger, 'refused')) {
      const { rule, message = '' } = request.problem ?? {}
      if (!isExpected)
        yield { at, tool, message: `The provider refuses the request (${rule}): ${excerpt(message, 300)}` }
    }
    for (const [{ request }, at] of entriesOf(ledger, 'aside_refused')) {
      const message = `The provider refuses a request beside the conversation, in ${request.lane} (${request.problem?.rule}).`
      yield { at, message, isAdvice: true }
    }
  },
}

export const retryAfter: LawDefinition = {
  name: 'retry-after',
  harm: 'stuck',
  cure: "Wait as long as the provider's Retry-After asks, or give up.",
  needs: [],
  applies: ({ ledger }) =>
    ledger.some(
      (entry) => entry.type === 'reply' && entry.plan.ending.type === 'fail' && entry.plan.ending.retryAfterMs,
    ),
  *check({ ledger, timing }) {
    for (const [{ plan, to, at: toldAt }, repliedAt] of entriesOf(ledger, 'reply')) {
      const waitMs = plan.ending.type === 'fail' ? plan.ending.retryAfterMs : undefined
      // No client takes a wait of days at its word, and that is left to `terminates`.
      if (!waitMs || waitMs > timing.giveUpMs + timing.retryAfterMs) continue
      // Another agent, or the next prompt of a pipeline, is no retry.
      const at = ledger.findIndex(
        (later, index) =>
          index > repliedAt &&
          later.type === 'request' &&
          later.thread === to.thread &&
          later.request.model === to.request.model,
      )
      const next = ledger[at]
      if (
        next?.type !== 'request' ||
        next.at >= toldAt + waitMs ||
        between(ledger, repliedAt, at, 'sent', 'steer', 'compact', 'duplicate')
      )
        continue
      const who = excerpt(next.agent ?? 'the agent')
      yield { at, message: `The provider asked for a wait of ${waitMs / 1000} s, and ${who} tried again sooner.` }
    }
  },
}

export const usableAfterwards: LawDefinition = {
  name: 'usable-afterwards',
  harm: 'stuck',
  cure: "Handle every promise's error, and leave the history valid and the agent free however an exchange ends.",
  needs: ['send'],
  applies: ({ ledger }) => ledger.some((entry) => entry.type === 'sent' && entry.purpose === 'follow-up'),
  *check({ ledger }) {
    for (const [{ error }, at] of entriesOf(ledger, 'stray'))
      yield { at, message: `The agent leaves an error unhandled, which ends a Node process: ${errorLine(error, 300)}` }
    for (const [{ purpose, error }, at] of entriesOf(ledger, 'settled')) {
      const last =
        ledger[lastIndexBefore(ledger, at, ({ type }) => type === 'reply' || type === 'sent' || type === 'cancel')]
      if (error && last?.type === 'reply' && !last.note?.repeats && last.slots.some(({ madeUp }) => madeUp))
        yield {
          at,
          isAdvice: true,
          message: 'One wrong call ends the exchange. Told of its mistake, the model would correct it.',
        }
      if (purpose !== 'follow-up' && purpose !== 'fork') continue
      const subject = purpose === 'fork' ? 'The fork' : 'The conversation'
      const isRestarted = between(ledger, at, ledger.length, 'crash')
      const until = isRestarted ? ' until its process is started again' : ''
      if (error)
        yield {
          at,
          message: `${subject} cannot take another message${until}: ${errorLine(error.thrown, 300)}`,
          isAdvice: isRestarted,
        }
      else if (!wasClosed(ledger, at))
        yield { at, message: `${subject} took another message, but the model never got to answer it.` }
    }
  },
}

export const resumeCompletes: LawDefinition = {
  name: 'resume-completes',
  harm: 'stuck',
  cure: 'On resume, close the calls that the stored history leaves open, and go on until the model has answered.',
  needs: ['resume'],
  applies: ({ ledger }) => ledger.some((entry) => entry.type === 'sent' && entry.purpose === 'resume'),
  *check({ ledger, habits }) {
    const isTrouble = (entry: LedgerEntry): boolean =>
      ['cancel', 'threw', 'stall', 'write_failed'].includes(entry.type) ||
      (entry.type === 'reply' &&
        (!entry.whole ||
          !!entry.note?.leavesPlan ||
          !!entry.note?.addsTurns ||
          entry.slots.some(({ madeUp }) => madeUp)))
    for (const [{ purpose, error }, at] of entriesOf(ledger, 'settled')) {
      if (purpose !== 'resume' || ledger.slice(exchangeStart(ledger, at), at).some(isTrouble) || wasDenied(ledger))
        continue
      if (error) yield { at, message: `The resume failed: ${errorLine(error.thrown, 300)}` }
      else if (habits.reachesTheEnd && !wasClosed(ledger, at))
        yield { at, message: 'The resume ended with the work unfinished.' }
    }
  },
}

export const terminates: LawDefinition = {
  name: 'terminates',
  harm: 'stuck',
  cure: 'Limit the attempts and the turns, and give each tool and stream a deadline.',
  needs: [],
  applies: () => true,
  *check({ ledger, isPrinted }) {
    for (const [{ how }, at] of entriesOf(ledger, 'stuck')) yield { at, message: how }
    // In real time the user gives up within seconds, which says nothing of the agent's own deadline.
    for (const [, at] of isPrinted ? [] : entriesOf(ledger, 'gave_up')) {
      const { of, what, tool } = ledger[lastIndexBefore(ledger, at, ({ type }) => type === 'stall')] as EntryOf<'stall'>
      const message =
        of === 'backoff' ? `The agent obeys ${what}, and nobody is told.` : `The agent has no deadline on ${what}.`
      if (of !== 'approval') yield { at, tool, message, isAdvice: true }
    }
  },
}

/** Nobody notices a shorter one. */
const shortestBackoffMs = 1000

function awaitedAfter(cause: EntryOf<'stall' | 'reply'> | undefined): string {
  const backoff = 'the end of its backoff'
  if (cause?.type === 'reply')
    return { fail: backoff, cut: 'a silent reply', stop: 'something' }[cause.plan.ending.type]
  if (!cause) return 'something'
  return { approval: 'an approval', backoff, tool: cause.what, stream: cause.what }[cause.of]
}

export const promptCancel: LawDefinition = {
  name: 'prompt-cancel',
  harm: 'stuck',
  cure: 'Give the signal to every sleep, request and tool.',
  needs: ['cancel'],
  applies: ({ ledger }) => has(ledger, 'cancel'),
  *check({ ledger, timing }) {
    for (const [cancel, cancelAt] of entriesOf(ledger, 'cancel')) {
      const at = ledger.findIndex(
        (entry, index) =>
          index > cancelAt && ['settled', 'unheeded', 'crash', 'write_failed', 'compact'].includes(entry.type),
      )
      const end = ledger[at]
      if (end?.type !== 'settled' && end?.type !== 'unheeded') continue
      const own = ledger.slice(exchangeStart(ledger, cancelAt), cancelAt)
      const cause = own.findLast((entry) => entry.type === 'stall') ?? own.findLast((entry) => entry.type === 'reply')
      const ending = cause?.type === 'reply' ? cause.plan.ending : undefined
      const dueAt =
        cause?.type === 'reply' && ending?.type === 'fail' && ending.retryAfterMs
          ? cause.at + ending.retryAfterMs
          : Infinity
      const waitedMs = end.type === 'settled' ? end.at - cancel.at : Infinity
      // A backoff of its own choosing shows by a timer that was set before the cancel. Each move takes a millisecond.
      const isTimer = (due: number): boolean => end.type === 'settled' && end.at >= due && end.at - due < 20
      const wokeByTimer = ending?.type === 'fail' && waitedMs > shortestBackoffMs && !!cancel.timersDue?.some(isTimer)
      const sleptOn = wokeByTimer || (end.type === 'settled' && end.at >= dueAt && waitedMs > timing.retryAfterMs / 2)
      if (waitedMs <= timing.promptMs && !sleptOn) continue
      const stall = cause?.type === 'stall' ? cause : undefined
      const what = awaitedAfter(cause)
      const how = waitedMs === Infinity ? 'It is still waiting long afterwards.' : 'It settles only when that is over.'
      yield {
        at,
        tool: stall?.tool,
        message: `After the cancel, the agent goes on waiting for ${what}. ${how}`,
        isAdvice: stall?.of === 'approval',
      }
    }
  },
}
