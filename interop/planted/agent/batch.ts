// Runs the calls of one reply. Those that need no approval run first, side by side. Then the batch pauses until a
// person has decided on the others. Each call is marked as started before it runs, so that a crash never repeats it.

import { jsonrepair } from 'jsonrepair'
import { z } from 'zod'
import type { Flaw } from '../kinds.ts'
import { argsOf, type Call, isInFlight, openCalls, type Reply, type Result, since } from './history.ts'
import type { Journal } from './journal.ts'
import { withDeadline } from './time.ts'

export interface Tool {
  name: string
  description: string
  input: z.ZodObject
  /** `input`, as JSON Schema. */
  schema: object
  run(args: never, signal: AbortSignal): Promise<string>
  needsApproval?: boolean
  isReadOnly?: boolean
  timeoutMs?: number
  /** The most calls in one exchange. */
  budget?: number
}

export interface BatchSetting {
  tools: Tool[]
  approve(call: { name: string; args: unknown; callId: string }): Promise<boolean>
  flaw?: Flaw
}

const toolTimeoutMs = 60_000
const approvalTimeoutMs = 10 * 60_000
const mayHaveRun = 'It may have taken effect. Check before you repeat it.'

function failed(call: Call, text: string): Result {
  return { type: 'result', callId: call.id, text, isError: true }
}

/** A result for each open call, which says what is known of it. */
export function closingResults({ entries }: Journal, why: string, flaw?: Flaw): Result[] {
  return openCalls(entries).flatMap((call) => {
    if (!isInFlight(entries, call)) return failed(call, `${why} before this call ran.`)
    return flaw === 'cancel-during-tool' ? [] : failed(call, `${why} while this call ran. ${mayHaveRun}`)
  })
}

function patchedUp(call: Call): Call {
  try {
    return { ...call, args: jsonrepair(call.args) }
  } catch {
    return call
  }
}

interface Job {
  call: Call
  tool: Tool
  args: unknown
}

export class Batch {
  readonly #setting: BatchSetting
  readonly #journal: Journal
  readonly #signal: AbortSignal
  readonly #unawaited: Promise<unknown>[] = []

  constructor(setting: BatchSetting, journal: Journal, signal: AbortSignal) {
    this.#setting = setting
    this.#journal = journal
    this.#signal = signal
  }

  run(reply: Reply): Promise<void> {
    return this.#run(reply).finally(() => Promise.allSettled(this.#unawaited))
  }

  async #run(reply: Reply): Promise<void> {
    const [journal, { flaw }] = [this.#journal, this.#setting]
    const checked = openCalls(journal.entries).flatMap((call) => this.#check(call, reply) ?? [])
    const refusals = checked.filter((each) => 'type' in each)
    if (refusals.length > 0) await journal.add(...refusals)
    const jobs = checked.filter((each) => 'tool' in each)
    const [free, gated] = [
      jobs.filter(({ tool }) => !tool.needsApproval),
      jobs.filter(({ tool }) => tool.needsApproval),
    ]

    await this.#runAll(free, gated.length > 0 ? 'before' : undefined, this.#signal)
    if (gated.length > 0) {
      const signal = flaw === 'approval-outlives-cancel' ? new AbortController().signal : this.#signal
      this.#signal.throwIfAborted()
      await allOf(gated.filter(({ call }) => this.#decision(call) === undefined).map((job) => this.#ask(job, signal)))
      if (flaw === 'resume-reruns-finished-sibling')
        await Promise.allSettled(free.map((job) => this.#call(job, signal)))
      await this.#runAll(gated, 'after', signal)
    }
    await allOf([...this.#unawaited, journal.add({ type: 'checkpoint' })])
  }

  /** The job for a call, or the result that says why it does not run. */
  #check(call: Call, reply: Reply): Job | Result | undefined {
    const { tools, flaw } = this.#setting
    const tool = tools.find(({ name }) => name === call.name)
    if (!tool) return failed(call, `There is no tool named ${call.name}.`)
    if (isInFlight(this.#journal.entries, call) && !tool.isReadOnly) {
      if (flaw === 'crash-before-tool-result') return undefined
      return failed(call, `The process stopped while this call ran. ${mayHaveRun}`)
    }
    const patches = flaw === 'cut-off-arguments-executed'
    if (reply.isCut && !patches) return failed(call, 'Your reply was cut off, so this call did not run. Make it again.')
    const args = argsOf(patches ? patchedUp(call) : call)
    if (!args) return failed(call, 'The arguments are cut off or are no JSON object, so this call did not run.')
    const { data, error } = tool.input.safeParse(args)
    if (error) return failed(call, `The arguments are wrong, so this call did not run.\n${z.prettifyError(error)}`)
    if (overBudget(this.#journal, tool) > 0) return failed(call, 'The budget for this tool is spent. Answer now.')
    return { call, tool, args: data }
  }

  #decision(call: Call): boolean | undefined {
    const decisions = since(this.#journal.entries, 'reply').filter((entry) => entry.type === 'decision')
    const byName = this.#setting.flaw === 'parallel-approvals-crossed'
    return decisions.findLast(({ name, callId }) => (byName ? name === call.name : callId === call.id))?.isApproved
  }

  async #ask({ call, args }: Job, signal: AbortSignal): Promise<void> {
    const asking = async (): Promise<boolean> => this.#setting.approve({ name: call.name, args, callId: call.id })
    const isApproved = await withDeadline(approvalTimeoutMs, signal, asking).catch(() => false)
    signal.throwIfAborted()
    await this.#journal.add({ type: 'decision', callId: call.id, name: call.name, isApproved })
  }

  #call({ tool, args }: Job, outer: AbortSignal): Promise<string> {
    return withDeadline(tool.timeoutMs ?? toolTimeoutMs, outer, async (signal) => tool.run(args as never, signal))
  }

  async #runAll(jobs: Job[], pause: Result['pause'], signal: AbortSignal): Promise<void> {
    const [journal, { flaw }] = [this.#journal, this.#setting]
    const record = async (result: Result): Promise<void> => {
      if (flaw !== 'checkpoint-overtakes-result') return journal.add({ ...result, pause })
      const written = journal.addAtOnce({ ...result, pause })
      written.catch(() => {})
      this.#unawaited.push(written)
    }
    const denied = jobs.filter(({ tool, call }) => tool.needsApproval && !this.#decision(call))
    await allOf(denied.map(({ call }) => record(failed(call, 'This call was not approved, and did not run.'))))
    const allowed = jobs.filter((job) => !denied.includes(job))
    if (allowed.length === 0) return
    signal.throwIfAborted()
    await journal.add(...allowed.map(({ call }) => ({ type: 'started' as const, callId: call.id })))

    const resultOf = async (job: Job): Promise<Result> => {
      if (signal.aborted) return failed(job.call, 'The user cancelled before this call ran.')
      try {
        const text = (await this.#call(job, signal)).toWellFormed() || '(no output)'
        return { type: 'result', callId: job.call.id, text, isError: false }
      } catch (error) {
        signal.throwIfAborted()
        return failed(job.call, `${error} ${job.tool.isReadOnly ? '' : mayHaveRun}`.trim())
      }
    }
    if (flaw !== 'sibling-failure-drops-results') return allOf(allowed.map((job) => resultOf(job).then(record)))
    const results = await Promise.all(allowed.map(resultOf))
    const error = results.find(({ isError }) => isError)
    await allOf(results.map((result) => record({ ...(error ?? result), callId: result.callId })))
  }
}

/** By how many calls this exchange is over the tool's budget. */
export function overBudget({ entries }: Journal, { name, budget = Infinity }: Tool): number {
  const calls = since(entries, 'end').flatMap((entry) => (entry.type === 'reply' ? entry.calls : []))
  return calls.filter((call) => call.name === name).length - budget
}

/** Like `Promise.all`, but nothing is still under way when it rejects. */
async function allOf(work: Promise<unknown>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(work)) if (outcome.status === 'rejected') throw outcome.reason
}
