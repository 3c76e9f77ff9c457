import { inspect } from 'node:util'
import { ServerFault } from '../../bench/mcp/faults.ts'
import { blocksOf, type Plan } from '../../bench/script/reply.ts'
import { contentText } from '../../model/items.ts'
import { excerpt, messageOf, plural } from '../../text/words.ts'
import type { Slot } from './calls.ts'
import type { EntryOf, Ledger, LedgerEntry } from './ledger.ts'

const maxLines = 24

/** A schema's error is often indented JSON, which would fill its line with escapes. */
export function errorLine(thrown: unknown, maxLength: number): string {
  return excerpt(messageOf(thrown).replace(/\s*\n\s*/g, ' '), maxLength)
}

/** A tool's arguments, without the context that frameworks pass after them. */
export function shownArgs(params: readonly unknown[]): string {
  const own = typeof params[0] === 'object' ? params.slice(0, 1) : params.filter((param) => typeof param !== 'object')
  return (
    excerpt(own.map((param) => inspect(param, { breakLength: Infinity, depth: 3 })).join(', '), 80) || 'no arguments'
  )
}

/** A cut call has its last value twice, to make the cut harmless. That is of no concern to a reader. */
export function sentArgs({ args, partial }: { args: string; partial: boolean }): string {
  if (!partial) return args.trim()
  return `${args.length > 2000 ? args : args.replace(/("[^"]+":.*?)"?,\1$/s, '$1')}…`
}

export function listed(words: readonly string[]): string {
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} and ${words.at(-1)}` : (words[0] ?? '')
}

function contentOf(plan: Plan): string {
  const blocks = blocksOf(plan)
  const calls = blocks.flatMap((block) =>
    block.type === 'call' ? excerpt(`${block.name} ${sentArgs(block)}`.trim(), 70) : [],
  )
  const text = blocks.map((block) => (block.type === 'text' || block.type === 'refusal' ? block.text : '')).join('')
  if (calls.length > 0) return `calls ${listed(calls)}`
  return text ? `says "${excerpt(text, 60)}"` : 'sends nothing'
}

function replyLine({ to: { agent }, plan, note, whole }: EntryOf<'reply'>): string {
  const { ending } = plan
  const scripted = ending.type === 'fail' ? ending.kind : ending.type === 'cut' ? `a ${ending.how}` : ending.reason
  const telling = note?.telling
  const trouble = whole ? undefined : (telling ?? `it ends with ${scripted}, as scripted`)
  const who = agent && excerpt(agent, 40)
  if (note?.repeats) return `${who ?? 'The agent'} asks ${plural(note.repeats, 'more time')}, with the same end.`
  if (trouble && blocksOf(plan).length === 0) return `${who ?? 'The agent'} asks the model, but ${trouble}.`
  const remark = trouble ? `, but ${trouble}` : telling ? `, ${telling}` : ''
  return `${who ? `In ${who}, the` : 'The'} model ${contentOf(plan)}${remark}.`.replace(/([.?!])"\.$/, '$1"')
}

/** A program that brings its own message shows it in its first request. */
function ownMessage(ledger: Ledger): string {
  const first = ledger.find((entry) => entry.type === 'request' && !entry.isAside)
  const items = first?.type === 'request' ? first.request.items : []
  const input = items.findLast((item) => 'role' in item && item.role === 'user')
  if (input?.type !== 'input') return ''
  // A coding agent puts its own context before the user's words.
  return contentText(typeof input.content === 'string' ? input.content : input.content.slice(-1))
}

function sentLine({ purpose, text }: EntryOf<'sent'>, ledger: Ledger): string {
  if (purpose === 'resume') return 'A new process resumes the run.'
  const said = text || ownMessage(ledger)
  if (!said) return 'The agent starts.'
  return `The user ${purpose === 'script' ? 'says' : purpose === 'fork' ? 'asks the fork' : 'asks'} "${excerpt(said, 60)}"`
}

function settledLine({ error }: EntryOf<'settled'>): string {
  if (!error) return 'The agent reports success.'
  const { thrown } = error
  return (thrown as Error)?.name === 'AbortError' ? 'The agent stops.' : `The agent fails: ${errorLine(thrown, 100)}`
}

function finishedLine({ use }: EntryOf<'finished'>, isRepeat: boolean): string {
  if (!use.wrapped) return `${use.label} gives a result${isRepeat ? ' again' : ''}.`
  const args = use.call?.whole ? '' : ` with ${shownArgs(use.params)}`
  return `${use.label} ${use.readOnly ? 'finishes' : 'takes effect'}${isRepeat ? ' again' : ''}${args}.`
}

/** `isFull` tells what a story otherwise leaves out. */
function lineOf(entry: LedgerEntry, ledger: Ledger, isFull: boolean, isRepeat: boolean): string | undefined {
  switch (entry.type) {
    case 'sent':
      return sentLine(entry, ledger)
    case 'settled':
      return settledLine(entry)
    case 'request':
      return isFull ? `${excerpt(entry.agent ?? 'The agent', 40)} sends its next request.` : undefined
    case 'refused':
      return `The provider refuses the agent's request (${entry.request.problem?.rule}).`
    case 'aside_refused':
      return `In ${entry.request.lane}, the provider refuses the request (${entry.request.problem?.rule}).`
    case 'reply':
      return replyLine(entry)
    case 'started':
      return isFull ? `${entry.use.label} starts with ${shownArgs(entry.use.params)}.` : undefined
    case 'finished':
      return finishedLine(entry, isRepeat)
    case 'threw':
      if (entry.error instanceof ServerFault) return `${entry.use.label} ${entry.error.telling}.`
      return `${entry.use.label} throws${entry.injected ? '' : ` "${errorLine(entry.error, 60)}"`}.`
    case 'answered':
      return `The user ${entry.approved ? 'approves' : 'denies'} ${entry.label}.`
    case 'cancel':
      return `The user ${entry.isHangUp ? 'hangs up' : 'cancels'}${entry.where ? ` ${entry.where}` : ''}.`
    case 'outlived':
      return `The program exits, and "${excerpt(entry.command, 60)}" goes on.`
    case 'crash':
      return `The process crashes ${entry.where}.`
    case 'steer':
      return `The user adds "${entry.text}"`
    case 'wrote':
      return isFull ? `${entry.name} is called.` : undefined
    case 'steer_accepted':
    case 'unheeded':
      return undefined
    case 'asked':
      return isFull ? `The agent asks for approval of ${entry.label}.` : undefined
    case 'ask_failed':
      return `Asking for approval of ${entry.label} throws.`
    case 'write_failed':
      return `${entry.name} fails, and writes nothing.`
    case 'stall':
      return entry.of === 'tool' || entry.of === 'approval' ? `${entry.what} never answers.` : undefined
    case 'gave_up':
      return 'The agent is still waiting when the user loses patience.'
    case 'duplicate':
      return entry.what === 'owner'
        ? 'A second process resumes the same conversation.'
        : `The ${entry.what} arrives a second time.`
    case 'stray':
      return `Nothing handles the error "${errorLine(entry.error, 100)}"`
    case 'compact':
      return 'The user compacts the conversation.'
    case 'fork':
      return 'The user forks the conversation.'
    case 'stuck':
      return entry.how
  }
}

/** The entries up to `end` in plain words. A story leaves out writes, and requests and starts before its end. */
export function linesOf(ledger: Ledger, end: number, detail: 'story' | 'every step'): { at: number; text: string }[] {
  const isBrief = detail === 'story'
  const landed = new Set<Slot | undefined>()
  const told = ledger.slice(0, end + 1)
  // An outage's attempts are told once, at the last.
  const isOutdone = (entry: LedgerEntry, at: number): boolean => {
    const repeats = entry.type === 'reply' && entry.note?.repeats
    return !!repeats && told.slice(at).some((later) => later.type === 'reply' && later.note?.repeats === repeats + 1)
  }
  return told.flatMap((entry, at) => {
    if (isBrief && 'use' in entry && entry.use.call?.slot.madeUp && !entry.use.call.slot.madeUp.flaw && at < end)
      return []
    const slot = entry.type === 'finished' ? entry.use.call?.slot : undefined
    const isRepeat = slot !== undefined && landed.has(slot)
    landed.add(slot)
    if ((entry.type === 'refused' && ledger[at - 1]?.type === 'refused') || isOutdone(entry, at)) return []
    const text = lineOf(entry, ledger, !isBrief || (at === end && entry.type !== 'wrote'), isRepeat)
    return text === undefined ? [] : { at, text }
  })
}

export function storyOf(ledger: Ledger, end = ledger.length - 1): string[] {
  const lines = linesOf(ledger, end, 'story').map(({ text }) => text)
  if (lines.length <= maxLines) return lines
  return [...lines.slice(0, 16), `(${lines.length - 22} more steps)`, ...lines.slice(-6)]
}
