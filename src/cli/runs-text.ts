import type { Message } from '../runtime/core/facts.ts'
import type { Status } from '../runtime/core/state.ts'
import type { RecordedEvent } from '../runtime/events.ts'
import type { Pending, Snapshot } from '../runtime/run.ts'
import type { RunSummary } from '../runtime/stores/store.ts'
import { tableLines } from '../text/columns.ts'
import { excerpt, plural, printable, shellQuoted } from '../text/words.ts'

// What `tableread runs` prints. All that comes from a store passes through `printable` or `excerpt`.

interface Driven {
  /** The run has work, and a live process is doing it. */
  driven: boolean
}

/** `queued` says that it waits for one of the live workers. It is undefined where the store can have none. */
export type RunView = Snapshot & Driven & { id: string; parent: string | undefined; queued: boolean | undefined }

const latestEvents = 20

/** JSON leaves some control characters raw. `printable` escapes them as JSON would, so the value is the same. */
export function jsonText(value: unknown): string {
  return JSON.stringify(value, null, 2).split('\n').map(printable).join('\n')
}

function timeText(ms: number): string {
  return new Date(ms).toJSON()?.slice(0, 19).replace('T', ' ') ?? 'unknown'
}

function statusText({ status, driven }: Driven & { status: Status }): string {
  return status === 'running' && !driven ? 'running (no process)' : printable(String(status))
}

export function listText(runs: readonly (RunSummary & Driven)[], status: Status | undefined): string {
  if (runs.length === 0) return status ? `There are no ${status} runs.` : 'There are no runs.'
  const rows = runs.map((run) => [statusText(run), excerpt(`${run.turns}`), timeText(run.updatedAt), printable(run.id)])
  return tableLines([['STATUS', 'TURNS', 'UPDATED (UTC)', 'RUN'], ...rows]).join('\n')
}

function shellWord(word: string): string {
  if (/^[\w./:@+,-]+$/.test(word)) return word
  if (printable(word) === word) return shellQuoted(word)
  return `$'${printable(word.replace(/['\\]/g, '\\$&'))}'`
}

function commandText(name: string, storeArgs: string[], ...args: string[]): string {
  const endOfOptions = args.some((arg) => arg.startsWith('-')) ? ['--'] : []
  return ['tableread', 'runs', name, ...storeArgs, ...endOfOptions, ...args].map(shellWord).join(' ')
}

/** The arguments are never cut: they are what the person is asked to judge. */
function pendingLines(id: string, { kind, callId, name, args }: Pending, storeArgs: string[]): string[] {
  const call = `${printable(name)} (${printable(callId)})`
  const answer = (command: string, ...rest: string[]): string => commandText(command, storeArgs, id, callId, ...rest)
  const [question, ...answers] =
    kind === 'approval'
      ? [`${call} needs approval:`, answer('approve'), answer('deny')]
      : [
          `${call} was interrupted. Find out whether it took effect:`,
          answer('outcome', 'took-effect'),
          answer('outcome', 'no-effect'),
        ]
  return ['', question, ...[...jsonText(args).split('\n'), ...answers].map((line) => `  ${line}`)]
}

function nextText({ status, driven, queued, pending, parent }: RunView): string {
  if (status === 'waiting') return `The run waits for a person to answer ${plural(pending.length, 'call')}.`
  if (status !== 'running') return 'Nothing more happens until the run is sent more input.'
  if (driven) return 'A live process is driving the run.'
  if (parent !== undefined)
    return `The run is a child, and goes on when its parent does: see run "${printable(parent)}".`
  if (queued) return 'The run is queued for a worker.'
  const orWorker = queued === false ? ', or when a worker starts' : ''
  return `No process is driving the run. It goes on when one resumes it, with runtime.resume(id)${orWorker}.`
}

/** What happens next, and what is still asked of a person. */
export function outlookText(view: RunView, storeArgs: string[]): string {
  return [nextText(view), ...view.pending.flatMap((call) => pendingLines(view.id, call, storeArgs))].join('\n')
}

function messageText(message: Message): string {
  if (typeof message === 'string') return message
  return message.map((piece) => (piece.type === 'text' ? piece.text : `[${piece.type}]`)).join(' ')
}

/** A label and its detail, for the events that a person cares about. */
function entriesOf(event: RecordedEvent): [string, string][] {
  const call = 'callId' in event ? `${event.name} (${event.callId})` : ''
  switch (event.type) {
    case 'input':
      return [['input', messageText(event.content)]]
    case 'reply':
      return event.items.flatMap((item): [string, string][] => {
        if (item.type === 'call') return [['call', `${item.name} (${item.id}) ${item.args}`]]
        return item.type === 'text' ? [['model', item.text]] : []
      })
    case 'attempt_discarded':
      return [['no reply', `${event.cause}: ${event.message}`]]
    case 'retry_planned':
      return [['retry', `not before ${timeText(event.notBefore)}`]]
    case 'approval_requested':
      return [['asked', call]]
    case 'approval_decided':
      return [[event.approved ? 'approved' : 'denied', call]]
    case 'call_started':
      return [['started', call]]
    case 'call_suspended':
      return [['child waits', call]]
    case 'call_interrupted':
      return [['interrupted', call]]
    case 'outcome_recorded':
      return [['outcome', `${call} ${event.tookEffect ? 'took effect' : 'had no effect'}`]]
    case 'call_finished':
      return [['result', `${call} ${event.outcome}: ${messageText(event.content)}`]]
    case 'compacted':
      return [['compacted', event.summary]]
    case 'forked':
      return [['forked', `from ${event.from}`]]
    case 'cancel_requested':
      return [['cancel', 'requested']]
    case 'ended':
      return [['ended', event.reason ? `${event.status}: ${event.reason.message}` : event.status]]
    default:
      return []
  }
}

export function showText(view: RunView, events: readonly RecordedEvent[], storeArgs: string[], full: boolean): string {
  const { id, turns, usage, reason } = view
  const entries = events.flatMap((event) => entriesOf(event).map(([label, detail]) => ({ ...event, label, detail })))
  const shown = full ? entries : entries.slice(-latestEvents)
  const hidden = entries.length - shown.length
  const tokens = (count: number): string => count.toLocaleString('en')
  return [
    ...tableLines([
      ['Run', printable(id)],
      ...(view.parent === undefined ? [] : [['Child of', printable(view.parent)]]),
      ['Status', statusText(view)],
      ...(reason ? [['Reason', printable(`${reason.code}: ${reason.message}`)]] : []),
      ['Used', `${plural(turns, 'turn')}, ${tokens(usage.inputTokens)} tokens in, ${tokens(usage.outputTokens)} out`],
    ]),
    '',
    `Events (UTC)${hidden > 0 ? `, without the first ${tokens(hidden)}; --full shows all` : ''}`,
    ...tableLines(
      shown.map(({ at, label, detail }) => [`  ${timeText(at)}`, label, excerpt(detail, full ? Infinity : 100)]),
    ),
    '',
    outlookText(view, storeArgs),
  ].join('\n')
}
