import { type CommandExit, type CommandOptions, runCommand } from '../../process/run-command.ts'
import { withScratchFolder } from '../../process/scratch.ts'
import type { Environment } from '../../secrets/environment.ts'
import type { Masker } from '../../secrets/masker.ts'
import { excerpt, plural } from '../../text/words.ts'
import { now, type Transcript, transcriptOf } from '../record/transcript.ts'
import { type CompiledScript, compile, stepsOf } from '../script/compile.ts'
import { ScriptError } from '../script/errors.ts'
import { type Check, checkFiles, checkResults } from '../script/expectations.ts'
import type { Script } from '../script/format.ts'
import type { PlaybackView } from '../script/playback-view.ts'
import { gatesOf } from '../script/reply.ts'
import { requestProblems } from '../script/verify.ts'
import { RequestHandler } from '../server/handler.ts'
import { listenOn } from '../server/http-front.ts'
import { type AgentName, presets } from './agents.ts'
import { exportingTo } from './environment.ts'
import { receiveOtlp } from './otlp-receiver.ts'
import { Recorder } from './recorder.ts'
import { commandEnvironment } from './scratch-home.ts'

function checkScript(playback: PlaybackView): Check[] {
  const problems = requestProblems(playback)
  if (problems.length === 0) return [{ passed: true, text: 'The requests followed the script' }]
  return problems.map((text) => ({ passed: false, text }))
}

export interface PlayOptions extends Omit<CommandOptions, 'env'> {
  /** What the command's environment is made from. This process's own if left out. */
  env?: Environment
  /** The variables that the command gets as they are, secret or not. */
  passEnv?: readonly string[]
  /** Learns the keys that the command sends. Only `playCommand` uses it. */
  masker?: Masker
  agent?: AgentName
  /** That agent is told of the script's tools. `playCommand` knows by itself. */
  hasTools?: boolean
  timeoutMs: number
  /** Receives the command's telemetry for the transcript. Only `playCommand` does. */
  otlp?: boolean
}

export interface CommandEnd extends CommandExit {
  timedOut: boolean
  /** The secret variables that it got dummies for. */
  replaced: string[]
}

export interface CommandOutcome {
  passed: boolean
  checks: Check[]
  end: CommandEnd
  playback: PlaybackView
  /** Why telemetry that was asked for is missing. They fail no check. */
  telemetryProblems: string[]
  transcript(): Transcript
}

/** The script's own lanes come first, so they win. */
export function withAgentLanes(script: CompiledScript, agent: AgentName | undefined): CompiledScript {
  if (!agent) return script
  const { sideLanes } = compile({ steps: [], lanes: presets[agent].lanes })
  const added = sideLanes.filter(({ name }) => !script.sideLanes.some((own) => own.name === name))
  return { ...script, sideLanes: [...script.sideLanes, ...added] }
}

function refuseGates(script: CompiledScript): void {
  for (const step of stepsOf(script)) {
    const [gate] = step.plan ? gatesOf(step.plan) : []
    if (!gate) continue
    throw new ScriptError(
      `Nothing here could release the gate "${excerpt(gate.name)}" in ${step.label()}. ` +
        'Remove it, or use "tableread serve" and release it through the control API.',
    )
  }
}

/** Runs a command that is pointed at the mock at `url`, and leaves no process and no scratch file behind. */
export async function runAgainst(url: string, options: PlayOptions, otlpUrl?: string): Promise<CommandEnd> {
  const { agent, timeoutMs, cwd = process.cwd(), env = process.env, passEnv = [] } = options
  const timeout = AbortSignal.timeout(Math.ceil(timeoutMs))
  const signal = AbortSignal.any([timeout, options.signal ?? []].flat())
  const run = async (scratch: string): Promise<CommandEnd> => {
    const made = await commandEnvironment({ ...options, url, cwd, env, passEnv, scratch, otlpUrl })
    const exit = await runCommand({ ...options, env: otlpUrl ? exportingTo(otlpUrl, made.env) : made.env, signal })
    const timedOut = exit.aborted && timeout.aborted && signal.reason === timeout.reason
    return { ...exit, timedOut, replaced: made.replaced }
  }
  return agent ? withScratchFolder(agent, run) : run('')
}

function checkEnd({ exitCode, signal, aborted, timedOut }: CommandEnd, expected: number, timeoutMs: number): Check {
  const failed = (text: string): Check => ({ passed: false, text: `The command ${text}.` })
  if (timedOut) return failed(`was still running after ${plural(timeoutMs / 1000, 'second')}, so it was ended`)
  if (aborted) return failed('was interrupted')
  if (exitCode === undefined) return failed(`was ended by ${signal}`)
  if (exitCode !== expected) return failed(`exited with ${exitCode}, and the script expects ${expected}`)
  return { passed: true, text: `The command exited with ${exitCode}` }
}

/** Plays a script against a command, and checks all that the script expects. It prints nothing. */
export async function playCommand(script: Script, options: PlayOptions): Promise<CommandOutcome> {
  const playback = new Recorder(withAgentLanes(compile(script), options.agent), options.masker)
  const { expect } = playback.script
  const cwd = options.cwd ?? process.cwd()
  refuseGates(playback.script)
  const filesBefore = checkFiles(expect, cwd)
  const handler = new RequestHandler(playback)
  const listener = await listenOn(playback.timed(handler.handle))
  const receiver = options.otlp ? await receiveOtlp((incoming) => playback.noteKeys(incoming)) : undefined
  const startedAt = now()
  const hasTools = playback.script.tools.size > 0
  const end = await runAgainst(listener.url, { ...options, hasTools }, receiver?.url).finally(() => {
    playback.close()
    handler.close()
    return Promise.all([listener.close(), receiver?.close()])
  })
  const endedAt = now()
  // A file left by an earlier run would pass too, so the report tells the two apart.
  const files = checkFiles(expect, cwd).map((check, index) =>
    check.passed && filesBefore[index]?.passed ? { ...check, text: `${check.text}, as before the run` } : check,
  )
  const checks = [
    ...checkScript(playback),
    ...checkResults(playback),
    ...files,
    checkEnd(end, expect.exitCode ?? 0, options.timeoutMs),
  ]
  const passed = checks.every((check) => check.passed)
  const telemetryProblems = receiver?.problems() ?? []
  const { agent } = options
  const summary = { startedAt, endedAt, agent, exitCode: end.exitCode, passed, checks, telemetryProblems }
  const transcript = (): Transcript => transcriptOf(playback, summary, receiver?.batches ?? [])
  return { passed, checks, end, playback: playback, telemetryProblems, transcript }
}
