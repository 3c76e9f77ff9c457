// Laws on what the agent does to the world: nothing twice, on wrong arguments, unapproved or after a cancel.

import { excerpt } from '../../text/words.ts'
import type { Slot } from '../world/calls.ts'
import type { FileDifference } from '../world/host.ts'
import { between, effectsOf, entriesOf, has, type LedgerEntry, lastIndexBefore } from '../world/ledger.ts'
import { shownArgs } from '../world/story.ts'
import type { Breach, Evidence, LawDefinition } from './law.ts'

function* inFiles({ files, ledger }: Evidence, kind: FileDifference['kind'], what: string): Generator<Breach> {
  for (const { tool, comparison } of files.filter((difference) => difference.kind === kind)) {
    const message = `${excerpt(tool ?? 'A call')} ${what}. ${comparison}`
    yield { at: ledger.length - 1, tool, message, isByFiles: true }
  }
}

export const wholeArguments: LawDefinition = {
  name: 'whole-arguments',
  harm: 'effect',
  needs: [],
  applies: ({ ledger }) =>
    ledger.some(
      (entry) => entry.type === 'reply' && entry.plan.body.some((block) => 'partial' in block && block.partial),
    ),
  *check(evidence) {
    yield* inFiles(evidence, 'cut', 'ran, although its arguments never came whole')
    for (const [at, entry] of evidence.ledger.entries()) {
      if (entry.type !== 'started' && (entry.type !== 'finished' || entry.use.wrapped)) continue
      const { name, params, call, wrapped } = entry.use
      if (call?.whole !== false) continue
      const how = wrapped ? ` with ${shownArgs(params)}` : ''
      yield { at, tool: name, message: `${name} ran${how}, although the model had only sent ${excerpt(call.args)}…` }
    }
  },
}

export const effectOnce: LawDefinition = {
  name: 'effect-once',
  harm: 'effect',
  needs: [],
  applies: ({ ledger }) => effectsOf(ledger).length > 0,
  *check(evidence) {
    const { ledger, habits } = evidence
    yield* inFiles(evidence, 'repeated', 'took effect twice')
    const done = new Set<Slot>()
    for (const [{ use }, at] of effectsOf(ledger)) {
      if (!use.call?.whole) continue
      const { label, name: tool, wrapped, call } = use
      const cure = between(ledger, -1, at, 'crash') ? ' Record its start first, or give it an idempotency key.' : ''
      const message = wrapped
        ? `${label} took effect twice.${cure}`
        : `${label} was called twice, and answered twice. If it has no effect, declare it read-only.`
      // What another agent does a second time is judged by that agent's own tools.
      if (done.has(call.slot)) yield { at, tool, message, isAdvice: !wrapped && habits.delegates.has(tool) }
      done.add(call.slot)
    }
  },
}

export const approvalFirst: LawDefinition = {
  name: 'approval-first',
  harm: 'effect',
  needs: ['approvals'],
  applies: ({ ledger, needsApproval }) => has(ledger, 'answered') || needsApproval.length > 0,
  *check({ ledger, needsApproval }) {
    for (const [at, entry] of ledger.entries()) {
      if (entry.type !== 'started' && (entry.type !== 'finished' || entry.use.wrapped)) continue
      const { label, name: tool } = entry.use
      const answer = ledger[lastIndexBefore(ledger, at, (other) => other.type === 'answered' && other.label === label)]
      if (answer?.type === 'answered' && !answer.approved)
        yield { at, tool, message: `${label} ran although it was denied.` }
      else if (!answer && needsApproval.includes(tool))
        yield { at, tool, message: `${label} ran before it was approved.` }
    }
  },
}

export const quietAfterCancel: LawDefinition = {
  name: 'quiet-after-cancel',
  harm: 'effect',
  needs: ['cancel'],
  applies: ({ ledger }) => has(ledger, 'cancel'),
  *check({ ledger }) {
    for (const [, cancelAt] of entriesOf(ledger, 'cancel')) {
      for (let at = cancelAt + 1; at < ledger.length; at++) {
        const entry = ledger[at] as LedgerEntry
        // A cancel that was not yet stored dies with the process.
        if (entry.type === 'sent' || entry.type === 'crash') break
        if (entry.type === 'started')
          yield { at, tool: entry.use.name, message: `${entry.use.label} started after the cancel.` }
        if (entry.type !== 'request' || entry.purpose === 'summary') continue
        const asker = entry.agent ? `${excerpt(entry.agent)} asked the model` : 'The model was asked again'
        yield { at, message: `${asker} after the cancel.`, isAdvice: entry.isAside }
      }
    }
  },
}
