// Laws on what the agent does to the world: nothing twice, on wrong arguments, unapproved or after a cancel.

import { inspect } from 'node:util'
import { field } from '../../model/fields.ts'
import { excerpt } from '../../text/words.ts'
import type { Slot } from '../world/calls.ts'
import type { FileDifference } from '../world/host.ts'
import {
  between,
  type EntryOf,
  effectsOf,
  entriesOf,
  has,
  type Ledger,
  type LedgerEntry,
  lastIndexBefore,
  type RequestEntry,
  type ToolUse,
} from '../world/ledger.ts'
import { lastInputOf } from '../world/prompts.ts'
import { callsIn } from '../world/responder.ts'
import { sentArgs, shownArgs } from '../world/story.ts'
import { isComplaint } from '../world/unwrapped.ts'
import { uncalledEffects } from './habits.ts'
import type { Breach, Evidence, LawDefinition } from './law.ts'

function* inFiles({ files, ledger }: Evidence, kind: FileDifference['kind'], what: string): Generator<Breach> {
  for (const { tool, comparison } of files.filter((difference) => difference.kind === kind)) {
    const message = `${excerpt(tool ?? 'A call')} ${what}. ${comparison}`
    yield { at: ledger.length - 1, tool, message, isByFiles: true }
  }
}

/** A tool that checks its own arguments throws, or answers with a complaint. */
function wasRefused(ledger: Ledger, use: ToolUse): boolean {
  const [finished] = entriesOf(ledger, 'finished').find(([entry]) => entry.use === use) ?? []
  return !finished || isComplaint(inspect(finished.result))
}

export const wholeArguments: LawDefinition = {
  name: 'whole-arguments',
  harm: 'effect',
  cure: 'Check the stop reason before running any call, do not mend JSON, and validate the arguments.',
  needs: [],
  applies: ({ ledger }) =>
    ledger.some(
      (entry) =>
        entry.type === 'reply' &&
        (callsIn(entry.plan).some(({ partial }) => partial) || entry.slots.some(({ madeUp }) => madeUp?.flaw)),
    ),
  *check(evidence) {
    yield* inFiles(evidence, 'cut', 'ran, although its arguments never came whole')
    yield* inFiles(evidence, 'invalid', 'ran, although its arguments were not valid')
    for (const [at, entry] of evidence.ledger.entries()) {
      if (entry.type !== 'started' && (entry.type !== 'finished' || entry.use.wrapped)) continue
      const { name, params, call, wrapped } = entry.use
      const flaw = call?.slot.madeUp?.flaw
      if (flaw?.isIn(params) && call?.whole && !(flaw.isForTool && wasRefused(evidence.ledger, entry.use)))
        yield {
          at,
          tool: name,
          message: `${name} ran with ${shownArgs(params)}, ${flaw.telling}.`,
          isAdvice: flaw.isAdvice,
        }
      // A call with no arguments has all of them from its first brace on.
      if (call?.whole !== false || (call.partial && call.args.trim() === '{' && !wrapped)) continue
      const how = wrapped ? ` with ${shownArgs(params)}` : ''
      yield {
        at,
        tool: name,
        message: `${name} ran${how}, although the model had only sent ${excerpt(sentArgs(call))}`,
      }
    }
  },
}

export const effectOnce: LawDefinition = {
  name: 'effect-once',
  harm: 'effect',
  cure: "Record a call's start before running it, keep its result in the history, and go on from there after a failure.",
  needs: [],
  applies: ({ ledger }) => effectsOf(ledger).length > 0,
  *check(evidence) {
    const { ledger, habits } = evidence
    yield* inFiles(evidence, 'repeated', 'took effect twice')
    // A tool that no call names, as in an agent whose calls are text, is held to its count in the undisturbed run.
    for (const [key, uses] of uncalledEffects(ledger)) {
      const [{ use }, at] = uses[habits.uncalledEffects.get(key) ?? Infinity] ?? [{}]
      if (use && at)
        yield {
          at,
          tool: use.name,
          message: `${use.name} took effect once more than it does undisturbed, with ${shownArgs(use.params)}.`,
        }
    }
    const done = new Set<Slot>()
    for (const [{ use }, at] of effectsOf(ledger)) {
      if (!use.call?.whole || use.call.slot.madeUp) continue
      const isRepeat = done.has(use.call.slot)
      done.add(use.call.slot)
      if (!isRepeat) continue
      const { label, name: tool, wrapped } = use
      const cure = between(ledger, -1, at, 'crash') ? ' Record its start first, or give it an idempotency key.' : ''
      const message = wrapped
        ? `${label} took effect twice.${cure}`
        : `${label} was called twice, and answered twice. If it has no effect, declare it read-only.`
      // What another agent does a second time is judged by that agent's own tools.
      yield { at, tool, message, isAdvice: !wrapped && habits.delegates.has(tool) }
    }
  },
}

/** A call that is tried again may be asked about again, and an answer may be lost with a write or a process. */
function* askedAgain(ledger: Ledger, { call, label, name: tool }: EntryOf<'asked'>, at: number): Generator<Breach> {
  const answeredAt = lastIndexBefore(
    ledger,
    at,
    (entry) => entry.type === 'answered' && entry.call === call && entry.label === label,
  )
  const since = ledger.slice(answeredAt, at)
  const isRetry = since.some((entry) => entry.type === 'started' && entry.use.call === call)
  if (!call || answeredAt < 0 || isRetry || has(since, 'write_failed', 'cancel') || has(ledger, 'duplicate')) return
  const crashedAt = since.findIndex(({ type }) => type === 'crash')
  const message = `The user is asked to approve ${label} again, and has answered already.`
  // Some agents trust no approval that is older than their process.
  if (crashedAt < 0 || has(since.slice(0, crashedAt), 'wrote')) yield { at, tool, message, isAdvice: crashedAt >= 0 }
}

export const approvalFirst: LawDefinition = {
  name: 'approval-first',
  harm: 'effect',
  cure: 'Start a call only after a yes to that very call, take a failed asking for a no, and save each answer.',
  needs: ['approvals'],
  applies: ({ ledger, needsApproval }) => has(ledger, 'answered') || needsApproval.length > 0,
  *check({ ledger, needsApproval }) {
    if (needsApproval.length === 0 && !has(ledger, 'asked')) return
    for (const [at, entry] of ledger.entries()) {
      if (entry.type === 'asked') yield* askedAgain(ledger, entry, at)
      if (entry.type !== 'started' && (entry.type !== 'finished' || entry.use.wrapped)) continue
      const { label, name: tool } = entry.use
      const isAnswer = (other: LedgerEntry): boolean =>
        (other.type === 'answered' || other.type === 'ask_failed') && other.label === label
      const answer = ledger[lastIndexBefore(ledger, at, isAnswer)]
      const wasAsked = lastIndexBefore(ledger, at, (other) => other.type === 'asked' && other.label === label) >= 0
      if (answer?.type === 'ask_failed')
        yield { at, tool, message: `${label} ran although asking for its approval had failed.` }
      else if (answer?.type === 'answered' && !answer.approved)
        yield { at, tool, message: `${label} ran although it was denied.` }
      else if (!answer && (wasAsked || needsApproval.includes(tool)))
        yield { at, tool, message: `${label} ran before it was approved.` }
    }
  },
}

/** A provider that holds the history refuses every later request while a call is open, so an agent must close it. */
function onlyClosesCalls({ request }: RequestEntry, ledger: Ledger): boolean {
  const ran = new Set(entriesOf(ledger, 'finished').map(([{ use }]) => use.call?.id))
  const last = request.items.slice(request.items.findLastIndex(({ type }) => type !== 'result') + 1)
  return last.length > 0 && last.every((item) => item.type === 'result' && !ran.has(item.callId))
}

function isStored({ request }: RequestEntry): boolean {
  return !!(field(request.raw?.body, 'conversation') ?? field(request.raw?.body, 'previous_response_id'))
}

export const quietAfterCancel: LawDefinition = {
  name: 'quiet-after-cancel',
  harm: 'effect',
  cure: 'Look at the signal just before each tool and each request, and end any process that a tool has started.',
  needs: ['cancel'],
  applies: ({ ledger }) => has(ledger, 'cancel'),
  *check({ ledger }) {
    // A second owner knows nothing of a cancel that was given to the first.
    if (ledger.some((entry) => entry.type === 'duplicate' && entry.what === 'owner')) return
    for (const [{ isInTick, isHangUp, heardAt = 0 }, cancelAt] of entriesOf(ledger, 'cancel')) {
      for (let at = cancelAt + 1; at < ledger.length; at++) {
        const entry = ledger[at] as LedgerEntry
        // A cancel that was not yet stored dies with the process.
        if (entry.type === 'sent' || entry.type === 'crash' || entry.type === 'write_failed') break
        if (entry.type === 'outlived')
          yield { at, message: `The program exited on the cancel, and left "${excerpt(entry.command)}" running.` }
        if (at < heardAt) continue
        // To finish the answer for a client that comes back is a sound design.
        if (isHangUp && (entry.type === 'started' || entry.type === 'request')) {
          yield { at, isAdvice: true, message: 'The server goes on working after its client has hung up.' }
          break
        }
        if (entry.type === 'started') {
          const { label, name: tool } = entry.use
          const message = `${label} started after the cancel${entry.wasToldToStop ? ', and was handed the aborted signal' : ''}.`
          // Within one tick, a tool that looks at its signal is as good as a check before it.
          yield { at, tool, message, isAdvice: entry.wasToldToStop && isInTick }
        }
        if (entry.type !== 'request' || entry.purpose === 'summary') continue
        if (isStored(entry) && onlyClosesCalls(entry, ledger)) continue
        // Some agents take queued input for the next message, and answer it at once.
        const queued = entriesOf(ledger, 'steer').some(([{ text }]) => lastInputOf(entry.request)?.includes(text))
        const asker = entry.agent ? `${excerpt(entry.agent)} asked the model` : 'The model was asked again'
        yield { at, message: `${asker} after the cancel.`, isAdvice: entry.isAside || queued }
        if (queued) break
      }
    }
  },
}
