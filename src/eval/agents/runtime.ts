import { posix } from 'node:path'
import { UnreadableOutput } from '../../model/errors.ts'
import { contentText } from '../../model/items.ts'
import type { Model } from '../../model/model.ts'
import type { RunEvent } from '../../runtime/events.ts'
import { createRuntime } from '../../runtime/runtime.ts'
import type { Tool } from '../../runtime/tool.ts'
import { Folder } from '../../runtime/tools/workspace/folder.ts'
import { workspaceTools } from '../../runtime/tools/workspace/index.ts'
import { shellTool } from '../../runtime/tools/workspace/shell.ts'
import { excerpt, plural } from '../../text/words.ts'
import { TrialError } from '../errors.ts'
import { fullDisk, isDiskFull } from '../sandbox/disk.ts'
import type { Agent, Assignment } from './agent.ts'
import type { Endpoint } from './endpoint.ts'
import { outageKinds } from './observe.ts'

const maxToolOutputBytes = 60_000
const instructions =
  'You are a coding agent. Do the task in your workspace folder, using the tools. Nobody can answer questions. ' +
  'Check your work, and then reply with a short account of what you did.'

/** The file tools work outside the sandbox, where the workspace is not at the path that the task and the shell use. */
function fromWorkdir<Args extends { path?: string }>(tool: Tool<Args, unknown>, workdir: string): Tool<Args, unknown> {
  const relative = (args: Args): Args =>
    `${args.path}/`.startsWith(`${workdir}/`)
      ? { ...args, path: posix.relative(workdir, args.path ?? '') || '.' }
      : args
  return { ...tool, execute: (args, context) => tool.execute(relative(args), context) }
}

function toolsFor({ sandbox, account, env }: Assignment, lost: (error: TrialError) => void): Record<string, Tool> {
  const { workspace, workdir } = sandbox
  // A task's .env is a fixture, and the task may be to change it.
  const options = { maxOutputBytes: maxToolOutputBytes, showSecrets: true }
  const { read, write, edit, search } = workspaceTools(workspace, options)
  const shell = shellTool(new Folder(workspace), maxToolOutputBytes, { ...account.env, ...env }, account.run)
  const tools = {
    read: fromWorkdir(read, workdir),
    write: fromWorkdir(write, workdir),
    edit: fromWorkdir(edit, workdir),
    search: fromWorkdir(search, workdir),
    shell,
  }
  const unattended = (tool: Tool): Tool => ({
    ...tool,
    needsApproval: false,
    async execute(args, context) {
      try {
        return await tool.execute(args, context)
      } catch (error) {
        if (error instanceof TrialError) lost(error)
        else if (isDiskFull(error)) lost(fullDisk())
        throw error
      }
    },
  })
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, unattended(tool)]))
}

function logOf(event: RunEvent): string {
  if (event.type === 'attempt_discarded') return `[${event.cause}] ${event.message}\n`
  if (event.type === 'call_finished') return `[${event.name}: ${event.outcome}] ${contentText(event.content)}\n`
  if (event.type !== 'reply') return ''
  const lines = event.items.map((item) => (item.type === 'call' ? `> ${item.name} ${item.args}` : item.text))
  return `${lines.join('\n')}\n`
}

/** A run keeps only the kind of an error, so the latest attempt's own is noted on its way there. */
function watched(model: Model): Model & { wasUnreadable: boolean } {
  const watcher = {
    name: model.name,
    wasUnreadable: false,
    async *stream(...given: Parameters<Model['stream']>): ReturnType<Model['stream']> {
      watcher.wasUnreadable = false
      try {
        yield* model.stream(...given)
      } catch (error) {
        if (error instanceof UnreadableOutput) watcher.wasUnreadable = true
        throw error
      }
    },
  }
  return watcher
}

export function runtimeAgent(maxTurns: number): Agent {
  return {
    needsNetwork: false,
    async work(assignment) {
      const { task, endpoint, output, signal } = assignment
      let outage: TrialError | undefined
      const model = watched(await (endpoint as Endpoint).model())
      await using runtime = createRuntime({
        model,
        tools: toolsFor(assignment, (error) => (outage = error)),
        instructions,
        maxTurns,
      })
      const run = await runtime.start(task.instruction)
      const cancel = (): void => void run.cancel().catch(() => {})
      signal.addEventListener('abort', cancel)
      if (signal.aborted) cancel()
      const tools = { succeeded: 0, failed: 0, unknown: 0 }
      for await (const event of run.events()) {
        output.add(Buffer.from(logOf(event)))
        if (event.type === 'call_finished') tools[event.outcome === 'ok' ? 'succeeded' : 'failed']++
      }
      const { status, reason, turns } = await run.settled()
      signal.removeEventListener('abort', cancel)
      if (status === 'cancelled') return { ended: 'stopped', detail: 'was stopped', tools, outage }
      if (!reason) return { ended: 'normally', detail: `finished in ${plural(turns, 'turn')}`, tools, outage }
      const why = `${reason.code}: ${excerpt(reason.message, 400).replace(/\.$/, '')}`
      const isModelsFault = model.wasUnreadable
      if (outageKinds.has(reason.code) && !isModelsFault)
        outage ??= new TrialError('model', `The model failed with ${why}.`)
      return { ended: 'abnormally', detail: `stopped with ${why}`, tools, outage, isModelsFault }
    },
  }
}
