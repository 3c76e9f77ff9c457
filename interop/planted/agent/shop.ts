// The application: a shop's support agent, with its tools and a subagent.

import { z } from 'zod'
import type { Flaw } from '../kinds.ts'
import type { BatchSetting, Tool } from './batch.ts'
import { Client } from './client.ts'
import { Conversation } from './conversation.ts'
import { Disk } from './journal.ts'
import { judge } from './judge.ts'
import type { Protocol } from './protocols.ts'

export interface Outside {
  fetch: typeof fetch
  /** The primary first. */
  providers: Protocol[]
  disk: Disk
  approve: BatchSetting['approve']
  /** Each tool's function goes through this. */
  wrap(name: string, run: Tool['run'], options: { readOnly: boolean }): Tool['run']
  flaw?: Flaw
}

function inputOf<Shape extends z.ZodRawShape>(shape: Shape): { input: z.ZodObject<Shape>; schema: object } {
  const input = z.object(shape)
  return { input, schema: z.toJSONSchema(input) }
}

const order = inputOf({ order: z.number() })
const chapter = inputOf({ chapter: z.number() })
const question = inputOf({ question: z.string() })
const customer = inputOf({ customer: z.string() })
const letter = inputOf({ to: z.string(), body: z.string() })
const page = 'Hold the button until the light turns green. '.repeat(100)

const gated = { needsApproval: true }
const readOnly = { isReadOnly: true }
const asksModel = { ...readOnly, timeoutMs: 10 * 60_000 }

export function shopAgent(outside: Outside): { conversation: Conversation; client: Client } {
  const { disk, approve, flaw } = outside
  const client = new Client(outside.fetch, outside.providers, flaw)

  function tool<Input extends z.ZodObject>(
    name: string,
    takes: { input: Input; schema: object },
    fn: (args: z.infer<Input>, signal: AbortSignal) => string | Promise<string>,
    traits: Partial<Tool> = {},
  ): Tool {
    const run = outside.wrap(name, async (args, signal) => fn(args, signal), { readOnly: traits.isReadOnly ?? false })
    return { name, description: name.replace('_', ' '), ...takes, run, ...traits }
  }

  async function search({ question }: { question: string }, signal: AbortSignal): Promise<string> {
    const passage = `On ${question}: 30 days.`
    const isRelevant = await judge(client, 'Rate the passage: is it relevant?', passage, signal)
    return isRelevant ? passage : 'Nothing relevant was found.'
  }

  const track = tool('track_parcel', order, (args) => `Parcel ${args.order} is at the depot.`, readOnly)
  function investigate({ question }: { question: string }, signal: AbortSignal): Promise<string> {
    const setting = { client, disk: new Disk(), instructions: 'You trace parcels.', tools: [track], approve, flaw }
    const own = flaw === 'cancel-misses-child-run' ? new AbortController().signal : signal
    return new Conversation(setting, 'child').send(question, question, own)
  }

  const tools = [
    tool('find_order', order, (args) => `Order ${args.order}: one kettle, paid.`, readOnly),
    tool('read_manual', chapter, (args) => `Chapter ${args.chapter}. ${page}`, readOnly),
    tool('send_email', letter, ({ to }) => `Sent to ${to}.`),
    tool('refund', order, (args) => `Order ${args.order} is paid back.`, gated),
    tool('close_account', customer, (args) => `Closed for ${args.customer}.`, gated),
    tool('search_help', question, search, { ...asksModel, budget: 3 }),
    tool('investigate', question, investigate, asksModel),
  ]
  const setting = { client, disk, instructions: "You help a shop's customers.", tools, approve, flaw }
  return { conversation: new Conversation(setting, 'chat'), client }
}
