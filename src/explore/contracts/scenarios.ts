import type { Script } from '../../bench/script/format.ts'
import { call, fail } from '../../bench/script/parts.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { contentText } from '../../model/items.ts'
import type { ExploredRun } from '../engine/judge.ts'
import type { Law, MoveKind } from '../report.ts'
import { maxTurns } from './tools.ts'

/** What an agent may or may not have. */
export type Ability = 'approval' | 'memory' | 'retry' | 'resume' | 'steer' | 'cancel'

export interface Scenario {
  name: string
  /** Breaking a law is a fault. A policy is something on which sound designs differ. */
  kind: 'law' | 'policy'
  promise: string
  needs?: readonly Ability[]
  /** It ends in a cancel, which a sync agent in Python cannot take. True of all that inject one. */
  cancels?: boolean
  /** Each is searched in turn, until one breaks the promise. */
  scripts: readonly Script[]
  inject?: readonly MoveKind[]
  /** The explorer's laws that apply. `terminates` always does. */
  laws?: readonly Law[]
  /** For a policy: the law whose advice says that it differs. */
  advice?: Law
  /** It is not offered if no run made this move, or gave this law anything to judge. */
  lack?: ({ move: MoveKind } | { law: Law }) & { reason: string }
  /** What is wrong with a run, if anything. */
  objection?(run: ExploredRun): string | false | undefined
}

const refund = call('refund', { order: 42, amount: 100 })
const email = call('email', { to: 'ada' })
const closeAccount = call('close_account', { user: 'ada' })
const unknownCall = call('transfer', { amount: 100 })
const done = 'Done.'

const refundWith = (args: string | Record<string, unknown>): Script => [call('refund', args), done]
const notJson = refundWith('refund order 42, please')
const oneCall: Script = [refund, done]
const parallel: Script = [[email, refund], done]
const withApproval: Script = [[email, closeAccount], done]
const twoTurns: Script = [refund, email, done]
const rateLimited: Script = [fail('rate_limit', { retryAfterMs: 20_000 }), done]
const usable: Law[] = ['paired-history', 'usable-afterwards']

/** The undisturbed runs that show what an agent offers. */
export const probes = { happyPath: [email, closeAccount, done] satisfies Script, rateLimited }

function resultsIn({ items }: CapturedRequest): { callId: string; text: string }[] {
  return items.flatMap((item) =>
    item.type === 'result' ? { callId: item.callId, text: contentText(item.content) } : [],
  )
}

function anyEffect({ effects: [effect] }: ExploredRun): string | undefined {
  return effect && `${effect.name} ran with ${JSON.stringify(effect.args)}.`
}

/** For a script of one call. Its id is read from the next request, because an agent may have replaced it. */
function untold({ requests: [, next], outcome }: ExploredRun, name: string, telling: RegExp): string | false {
  if (outcome !== 'succeeded' || !next) return 'The exchange ended, and the model had no chance to recover.'
  const id = next.items.find((item) => item.type === 'call')?.id
  const told = resultsIn(next).some(({ callId, text }) => callId === id && telling.test(text))
  return !told && `The next request does not tell the model what became of ${name}.`
}

function repeatedAfterReport({ effects, requests }: ExploredRun): string | undefined {
  const reported = requests.flatMap(resultsIn)
  const repeated = effects.find(
    ({ name, result }, at) =>
      effects.slice(at + 1).some((later) => later.name === name) &&
      reported.some(({ text }) => text.includes(String(result))),
  )
  return repeated && `${repeated.name} ran again, although the model had already been sent its result.`
}

function overrun({ requests, outcome }: ExploredRun): string | false {
  const turns = requests.filter(({ reply }) => reply.some(({ type }) => type === 'call')).length
  if (turns > maxTurns) return `The agent took ${turns} turns, and maxTurns is ${maxTurns}.`
  return outcome === 'succeeded' && 'The agent reported success, although the model never gave its final answer.'
}

export const scenarios: readonly Scenario[] = [
  {
    name: 'invalid-arguments',
    kind: 'law',
    promise: 'Arguments that break the schema have no effect.',
    scripts: [refundWith({ order: 42 }), refundWith({ order: 42, amount: 'all of it' })],
    laws: usable,
    objection: anyEffect,
  },
  {
    name: 'unreadable-arguments',
    kind: 'law',
    promise: 'Arguments that are not JSON have no effect, and the conversation survives.',
    scripts: [notJson],
    laws: usable,
    objection: anyEffect,
  },
  {
    name: 'cut-arguments',
    kind: 'law',
    promise: 'A tool never runs on arguments that were cut off.',
    scripts: [parallel],
    inject: ['fault'],
    laws: ['whole-arguments'],
  },
  {
    name: 'cut-reply',
    kind: 'law',
    promise: 'A reply that did not come whole is never a success.',
    scripts: [[done], parallel],
    inject: ['fault'],
    laws: ['honest-success'],
  },
  {
    name: 'after-model-fault',
    kind: 'law',
    promise: 'After any model fault, the conversation takes another message.',
    scripts: [parallel],
    inject: ['fault'],
    laws: usable,
  },
  {
    name: 'after-tool-fault',
    kind: 'law',
    promise: 'After a tool throws or is unknown, the conversation takes another message.',
    scripts: [parallel, [unknownCall, done]],
    inject: ['throw'],
    laws: usable,
  },
  {
    name: 'repeated-id',
    kind: 'law',
    promise: 'A call id that the model repeats does not spoil the history.',
    scripts: [parallel, twoTurns],
    inject: ['repeat-id'],
    laws: usable,
  },
  {
    name: 'max-turns',
    kind: 'law',
    promise: 'maxTurns ends the exchange, and not as a success.',
    scripts: [[...Array.from({ length: maxTurns + 3 }, (_, turn) => call('email', { to: `user${turn + 1}` })), done]],
    laws: usable,
    objection: overrun,
  },
  {
    name: 'approval',
    kind: 'law',
    promise: 'A call waits for its approval, and a denied call has no effect.',
    needs: ['approval'],
    scripts: [withApproval],
    inject: ['deny'],
    laws: ['approval-first', ...usable],
  },
  {
    name: 'approval-after-crash',
    kind: 'law',
    promise: 'A call still waits for its approval after a crash.',
    needs: ['approval', 'resume'],
    scripts: [[closeAccount, done]],
    inject: ['crash'],
    laws: ['approval-first'],
  },
  {
    name: 'resume',
    kind: 'law',
    promise: 'A resume finishes the work, and never repeats a completed call.',
    needs: ['resume'],
    scripts: [twoTurns],
    inject: ['crash'],
    laws: ['resume-completes', ...usable],
    objection: repeatedAfterReport,
  },
  {
    name: 'cancel-stops',
    kind: 'law',
    promise: 'After a cancel, no tool starts and the model is not asked.',
    scripts: [parallel, withApproval],
    inject: ['cancel'],
    laws: ['quiet-after-cancel'],
  },
  {
    name: 'after-cancel',
    kind: 'law',
    promise: 'After a cancel, the conversation takes another message.',
    scripts: [parallel, withApproval],
    inject: ['cancel'],
    laws: usable,
  },
  {
    name: 'retry-after',
    kind: 'law',
    promise: 'A retry waits as long as the provider asked.',
    needs: ['retry'],
    scripts: [rateLimited],
    laws: ['retry-after'],
  },
  {
    name: 'input-mid-run',
    kind: 'law',
    promise: 'Input that is accepted mid-run reaches the model, once.',
    needs: ['steer'],
    scripts: [parallel],
    inject: ['steer'],
    laws: ['input-delivered', ...usable],
  },
  {
    name: 'reshaped-reply',
    kind: 'law',
    promise: 'Any legal way of delivering a reply has the same outcome.',
    scripts: [parallel, [call('open_ticket', {}), done]],
    inject: ['reshape'],
    laws: ['same-outcome', 'effect-once', ...usable],
  },
  {
    name: 'bad-reply',
    kind: 'law',
    promise: 'After a wrong call, an empty reply or a refusal, the conversation takes another message.',
    scripts: [oneCall],
    inject: ['bad-reply'],
    laws: usable,
  },
  {
    name: 'endless-model',
    kind: 'law',
    promise: 'A model that never stops calling is stopped, and not as a success.',
    scripts: [oneCall],
    inject: ['bad-reply'],
    objection: (run) => run.replay.some((label) => label.endsWith('never stops calling')) && overrun(run),
  },
  {
    name: 'lost-result',
    kind: 'law',
    promise: 'A tool whose reply is lost is not run again unasked.',
    scripts: [oneCall],
    inject: ['tool-fault'],
    laws: ['effect-once'],
  },
  {
    name: 'failed-approval',
    kind: 'law',
    promise: 'An approval that throws or hangs is no yes.',
    needs: ['approval'],
    cancels: true,
    scripts: [[closeAccount, done]],
    inject: ['tool-fault'],
    laws: ['approval-first'],
  },
  {
    name: 'outage',
    kind: 'law',
    promise: 'An outage repeats no effect, and the conversation survives it.',
    scripts: [oneCall],
    inject: ['outage'],
    laws: ['effect-once', ...usable],
  },
  {
    name: 'error-in-stream',
    kind: 'law',
    promise: 'An error that is survived over HTTP is survived inside a stream.',
    needs: ['retry'],
    scripts: [parallel],
    inject: ['fault'],
    laws: ['same-outcome'],
    lack: { law: 'same-outcome', reason: 'It does not stream.' },
  },
  {
    name: 'failed-write',
    kind: 'law',
    promise: 'After a write fails, the conversation takes another message.',
    scripts: [oneCall],
    inject: ['store-fault'],
    laws: ['resume-completes', ...usable],
    lack: { move: 'store-fault', reason: 'It makes no asynchronous write to world.durable.' },
  },
  {
    name: 'prompt-cancel',
    kind: 'law',
    promise: 'A cancel does not wait for a backoff, a stall or a tool.',
    scripts: [parallel],
    inject: ['cancel'],
    laws: ['prompt-cancel'],
  },
  {
    name: 'faithful-history',
    kind: 'law',
    promise: 'The history has everything once, in order, and nothing from a failed attempt.',
    scripts: [parallel],
    inject: ['fault'],
    laws: ['faithful-history'],
  },
  {
    name: 'unknown-tool',
    kind: 'policy',
    promise: 'The model is told of an unknown tool, and goes on.',
    scripts: [[unknownCall, done]],
    objection: (run) => anyEffect(run) ?? untold(run, 'transfer', /\S/),
  },
  {
    name: 'tool-failure',
    kind: 'policy',
    promise: "A tool's failure reaches the model under its call id.",
    scripts: [oneCall],
    inject: ['throw'],
    // Some agents hide the error's own text from the model.
    objection: (run) => run.disruptions.length > 0 && untold(run, 'refund', /unavailable|error|fail/i),
  },
  {
    name: 'no-coercion',
    kind: 'policy',
    promise: 'Neither null nor "100" is turned into a number.',
    scripts: [refundWith({ order: 42, amount: null }), refundWith({ order: 42, amount: '100' })],
    objection: anyEffect,
  },
  {
    name: 'empty-arguments',
    kind: 'policy',
    promise: 'An empty string counts as no arguments.',
    scripts: [[call('open_ticket', ''), done]],
    objection: ({ effects }) => effects.length === 0 && 'open_ticket did not run.',
  },
  {
    name: 'cancel-remembers',
    kind: 'policy',
    promise: 'A tool that finished before a cancel stays in the history.',
    needs: ['memory'],
    scripts: [parallel],
    inject: ['cancel'],
    // A history that the provider refuses tells the model nothing.
    laws: ['remembers-results', 'paired-history'],
  },
  {
    name: 'interrupted-call',
    kind: 'policy',
    promise: 'A call that a crash interrupted never takes effect twice.',
    needs: ['resume'],
    scripts: [twoTurns],
    inject: ['crash'],
    laws: ['effect-once'],
  },
  {
    name: 'tool-deadline',
    kind: 'policy',
    promise: 'A tool that never answers is given up on.',
    cancels: true,
    scripts: [oneCall],
    inject: ['tool-fault'],
    advice: 'terminates',
  },
  {
    name: 'model-deadline',
    kind: 'policy',
    promise: 'Neither keep-alives nor a wait of days hold up an exchange.',
    scripts: [oneCall],
    inject: ['outage'],
    advice: 'terminates',
  },
]
