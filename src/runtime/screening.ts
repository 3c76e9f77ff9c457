import { randomBytes } from 'node:crypto'
import type { CallItem, Item, ReplyItem } from '../model/items.ts'
import type { Checked, ReadySchema } from '../schema/schema.ts'
import { lossesIn } from '../text/exact-json.ts'
import { didYouMean, excerpt, messageOf } from '../text/words.ts'
import { complaintOf } from './messages.ts'
import type { Setup } from './options.ts'
import type { ToolContext } from './tool.ts'

// What the model wrote is looked at here, before anything is done with it.

const problemsShown = 10

export type Screened = { rejected: string } | { args: unknown; needsApproval: boolean }

/** A run, as distinct from every other that has had its id. A run of format 1 has an empty `instance`. */
export interface RunIdentity {
  runId: string
  instance: string
}

export function newInstance(): string {
  return randomBytes(8).toString('hex')
}

/** Names a call, and so its child, for as long as the run has its id. */
export function keyOf(runId: string, callId: string): string {
  return `${runId}:${callId}`
}

export function idempotencyKeyOf({ runId, instance }: RunIdentity, callId: string): string {
  return instance ? `${keyOf(runId, callId)}:${instance}` : keyOf(runId, callId)
}

/** `signal` and `history` are made on demand: most tools read neither, and they cost more than the rest of a call. */
export function toolContext(
  run: RunIdentity & { context: unknown; history(): Item[] },
  callId: string,
  aborter: AbortController,
): ToolContext {
  let history: readonly Item[] | undefined
  return {
    runId: run.runId,
    callId,
    idempotencyKey: idempotencyKeyOf(run, callId),
    context: run.context,
    get signal() {
      return aborter.signal
    },
    get history() {
      history ??= Object.freeze(run.history())
      return history
    },
  }
}

/** Some providers send no id, or the same one in every turn. An approval must never reach the wrong call. */
export function withDistinctIds(items: readonly ReplyItem[], taken: ReadonlySet<string>): ReplyItem[] {
  const inReply = new Set<string>()
  return items.map((item) => {
    if (item.type !== 'call') return item
    let id = item.id
    for (let count = taken.size + inReply.size + 1; !id || taken.has(id) || inReply.has(id); count++) {
      id = `${item.id || 'call'}_${count}`
    }
    inReply.add(id)
    return id === item.id ? item : { ...item, id }
  })
}

function parseAndCheck(schema: ReadySchema, json: string): Checked | Promise<Checked> {
  let value: unknown
  try {
    value = JSON.parse(json)
  } catch (error) {
    return { ok: false, problems: [`not JSON, or cut off before its end (${messageOf(error)})`] }
  }
  const problems = lossesIn(json)
  return problems.length > 0 ? { ok: false, problems } : schema.check(value)
}

function listed(problems: readonly string[]): string {
  return problems
    .slice(0, problemsShown)
    .map((problem) => excerpt(problem, 300))
    .join('; ')
}

/** `approved` skips the question of approval. Few tools ask it with a function, so `context` is made on demand. */
export async function screenCall(
  setup: Setup,
  call: CallItem,
  context: () => ToolContext,
  approved: boolean,
): Promise<Screened> {
  const tool = setup.tools.get(call.name)
  if (!tool) {
    const names = [...setup.tools.keys()]
    const known = names.length > 0 ? `The tools are: ${excerpt(names.join(', '), 2000)}.` : 'There are no tools.'
    return { rejected: `Unknown tool "${excerpt(call.name)}".${didYouMean(call.name, names)} ${known}` }
  }
  try {
    // Providers send no text at all for a call with no arguments.
    const checked = await parseAndCheck(tool.schema, call.args.trim() || '{}')
    if (!checked.ok) return { rejected: `Invalid arguments, so ${call.name} was not run: ${listed(checked.problems)}` }
    const { needsApproval } = tool
    const needed =
      !approved && (typeof needsApproval === 'function' ? await needsApproval(checked.value, context()) : needsApproval)
    return { args: checked.value, needsApproval: Boolean(needed) }
  } catch (error) {
    return { rejected: `The arguments were refused, so ${call.name} was not run: ${excerpt(complaintOf(error), 2000)}` }
  }
}

/** The final reply as the `output` schema reads it. One fenced block counts as its content. */
export async function readOutput(schema: ReadySchema, text: string): Promise<{ value: unknown } | { problem: string }> {
  const json = text.trim().match(/^```\w*\r?\n([\s\S]*)\n```$/)?.[1] ?? text
  try {
    const checked = await parseAndCheck(schema, json)
    return checked.ok
      ? checked
      : { problem: `The final reply does not fit the output schema: ${listed(checked.problems)}` }
  } catch (error) {
    return { problem: `The output schema threw: ${complaintOf(error)}` }
  }
}
