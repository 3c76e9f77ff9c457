// Laws on getting on: the provider accepts each request, the work ends, and the conversation can be continued.

import { excerpt } from '../../text/words.ts'
import { between, entriesOf, exchangeStart, has, type LedgerEntry, wasClosed } from '../world/ledger.ts'
import { errorLine } from '../world/story.ts'
import { type LawDefinition, wasDenied } from './law.ts'

export const pairedHistory: LawDefinition = {
  name: 'paired-history',
  harm: 'stuck',
  needs: [],
  applies: ({ ledger }) => has(ledger, 'request', 'refused'),
  *check({ ledger }) {
    for (const [{ request, isExpected, tool }, at] of entriesOf(ledger, 'refused')) {
      const { rule, message = '' } = request.problem ?? {}
      if (!isExpected)
        yield { at, tool, message: `The provider refuses the request (${rule}): ${excerpt(message, 300)}` }
    }
  },
}

export const retryAfter: LawDefinition = {
  name: 'retry-after',
  harm: 'stuck',
  needs: [],
  applies: ({ ledger }) =>
    ledger.some(
      (entry) => entry.type === 'reply' && entry.plan.ending.type === 'fail' && entry.plan.ending.retryAfterMs,
    ),
  *check({ ledger }) {
    for (const [{ plan, to, at: toldAt }, repliedAt] of entriesOf(ledger, 'reply')) {
      const waitMs = plan.ending.type === 'fail' ? plan.ending.retryAfterMs : undefined
      if (!waitMs) continue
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
        between(ledger, repliedAt, at, 'sent', 'steer', 'compact')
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
  needs: ['send'],
  applies: ({ ledger }) => ledger.some((entry) => entry.type === 'sent' && entry.purpose === 'follow-up'),
  *check({ ledger }) {
    for (const [{ error }, at] of entriesOf(ledger, 'stray'))
      yield { at, message: `The agent leaves an error unhandled, which ends a Node process: ${errorLine(error, 300)}` }
    for (const [{ purpose, error }, at] of entriesOf(ledger, 'settled')) {
      if (purpose !== 'follow-up' && purpose !== 'fork') continue
      const subject = purpose === 'fork' ? 'The fork' : 'The conversation'
      if (error) yield { at, message: `${subject} cannot take another message: ${errorLine(error.thrown, 300)}` }
      else if (!wasClosed(ledger, at))
        yield { at, message: `${subject} took another message, but the model never got to answer it.` }
    }
  },
}

export const resumeCompletes: LawDefinition = {
  name: 'resume-completes',
  harm: 'stuck',
  needs: ['resume'],
  applies: ({ ledger }) => ledger.some((entry) => entry.type === 'sent' && entry.purpose === 'resume'),
  *check({ ledger, habits }) {
    const isTrouble = (entry: LedgerEntry): boolean =>
      entry.type === 'cancel' || entry.type === 'threw' || (entry.type === 'reply' && !entry.whole)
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
  needs: [],
  applies: () => true,
  check: ({ ledger }) => entriesOf(ledger, 'stuck').map(([{ how }, at]) => ({ at, message: how })),
}
