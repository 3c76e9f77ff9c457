import { mkdir } from 'node:fs/promises'
import { now, type Transcript } from '../../bench/record/transcript.ts'
import type { Model } from '../../model/model.ts'
import type { Masker } from '../../secrets/masker.ts'
import { timelineOfTranscript } from '../../telemetry/timeline/read.ts'
import { timelineHtml } from '../../telemetry/timeline/views/html.ts'
import { excerpt, messageOf, plural } from '../../text/words.ts'
import type { Agent, Ending } from '../agents/agent.ts'
import { outageOf, toolsOf, usageOf } from '../agents/observe.ts'
import { TrialError } from '../errors.ts'
import { type Check, type Evidence, evidenceNames, type Trial } from '../results/format.ts'
import { floodMiB, Output } from '../sandbox/output.ts'
import { type Confinement, Sandbox } from '../sandbox/sandbox.ts'
import { writeFiles } from '../tasks/files.ts'
import type { Task } from '../tasks/task.ts'
import { checkSyntax } from './breakage.ts'
import { changesIn, checkUnchanged, diffOf } from './changes.ts'
import { watchCommands } from './ran.ts'
import { checkRubric } from './rubric.ts'
import { runTests, type Verdict } from './tests.ts'

/** What all the trials of one eval share. */
export interface Setting {
  confinement: Confinement
  concurrency: number
  judge: Model | undefined
  /** In place of each task's own limit for the agent. */
  timeoutMs: number | undefined
  keys: Masker
  signal: AbortSignal
}

/** Filled as the trial goes, so that an error keeps all that came before it. */
interface Findings extends Pick<Trial, 'agent' | 'tools' | 'checks' | 'reward'> {
  transcript?: Transcript
  evidence: Evidence
}

function agentOf({ ended, detail }: Ending, flooded: boolean, timeoutMs: number): Omit<Trial['agent'], 'durationMs'> {
  if (ended !== 'stopped') return { ended, detail }
  if (flooded) return { ended: 'flood', detail: `was ended for printing over ${floodMiB} MiB` }
  return { ended: 'timeout', detail: `was ended after ${plural(timeoutMs / 1000, 'second')}` }
}

/** Resolves with the checks of what it ran, and with an outage if there was one. */
async function runAgent(
  { task, sandbox, agent }: { task: Task; sandbox: Sandbox; agent: Agent },
  setting: Setting,
  found: Findings,
): Promise<{ ran: Check[]; outage?: TrialError }> {
  const room = await sandbox.room(task.offline.agent && !agent.needsNetwork)
  const watch = await watchCommands(task, room)
  const endpoint = await agent.openEndpoint?.()
  const [output, startedAt, timeoutMs] = [new Output(), now(), setting.timeoutMs ?? task.timeoutsMs.agent]
  const timeout = AbortSignal.timeout(Math.ceil(timeoutMs))
  const signal = AbortSignal.any([setting.signal, timeout])
  const assignment = { task, sandbox, room, env: watch.env, endpoint, output, signal }
  const ending = await agent.work(assignment).finally(() => endpoint?.close())
  setting.signal.throwIfAborted()
  const endedAt = now()
  const transcript = endpoint?.transcript({ startedAt, endedAt, passed: false, checks: [], telemetryProblems: [] })
  found.agent = { ...agentOf(ending, output.flooded, timeoutMs), durationMs: Math.round(endedAt - startedAt) }
  found.evidence.agent = output.text()
  found.transcript = transcript
  found.tools = ending.tools ?? (transcript?.requests.length ? toolsOf(transcript) : undefined)
  let { outage } = ending
  if (transcript && !ending.isModelsFault) outage ??= outageOf(transcript, found.agent.ended)
  if (endpoint?.modelId && transcript?.requests.length === 0) {
    outage ??= new TrialError('model', `The agent made no request to the model, and ${found.agent.detail}.`)
  }
  return { ran: await watch.checks(), outage }
}

async function investigate(task: Task, agent: Agent, setting: Setting, found: Findings): Promise<void> {
  const { evidence, checks } = found
  await checkSyntax(task.tests)
  await using sandbox = await Sandbox.create(task, setting.confinement)
  await writeFiles(sandbox.workspace, task.files)
  const { ran, outage } = await runAgent({ task, sandbox, agent }, setting, found)
  const changes = await changesIn(sandbox.workspace, task.files)
  evidence.diff = diffOf(changes)
  if (outage) throw outage
  checks.push(...task.unchanged.map((pattern) => checkUnchanged(pattern, changes)), ...ran)
  // An agent that removed its workspace has failed, and must not get off with an error.
  await mkdir(sandbox.workspace, { recursive: true })
  const output = new Output()
  const { check, reward } = await runTests(task, sandbox, output, setting.signal)
    .catch((error): Verdict => {
      // The agent's code may be what hung, and that must not take a trial that has already failed out of the score.
      if (error.kind !== 'tests_timeout' || checks.every(({ passed }) => passed)) throw error
      return { check: { kind: 'tests', passed: false, text: error.message } }
    })
    .finally(() => {
      evidence.tests = output.text()
    })
  checks.unshift(check)
  found.reward = reward
  const { diff, agent: said = '' } = setting.keys.data(evidence)
  const work = { instruction: task.instruction, diff: diff ?? '', output: said }
  for (const criterion of task.rubric) {
    // No verdict could save a trial that has already failed.
    if (checks.every(({ passed }) => passed))
      checks.push(await checkRubric(setting.judge as Model, criterion, work, setting.signal))
  }
}

/** It rejects only if the eval is interrupted, and the trial is then as if it had never begun. */
export async function runTrial(
  task: Task,
  number: number,
  agent: Agent,
  setting: Setting,
): Promise<{ trial: Trial; evidence: Evidence }> {
  const startedAt = now()
  const found: Findings = {
    agent: { ended: 'not_started', detail: 'was not started', durationMs: 0 },
    checks: [],
    evidence: {},
  }
  const error = await investigate(task, agent, setting, found).catch((thrown): Trial['error'] => {
    setting.signal.throwIfAborted()
    if (thrown instanceof TrialError) return { cause: thrown.kind, message: thrown.message }
    if (thrown.syscall) return { cause: 'sandbox', message: excerpt(messageOf(thrown), 300) }
    throw thrown
  })
  const { transcript, evidence, ...facts } = setting.keys.data(found)
  const outcome = error ? 'error' : facts.checks.every(({ passed }) => passed) ? 'pass' : 'fail'
  if (transcript) {
    const whole = { ...transcript, passed: outcome === 'pass', checks: facts.checks }
    evidence.transcript = `${JSON.stringify(whole)}\n`
    const timeline = timelineOfTranscript(whole, `${task.name}, trial ${number}`)
    evidence.timeline = timelineHtml({ ...timeline, status: error ? 'error' : timeline.status })
  }
  const trial: Trial = {
    task: task.name,
    number,
    outcome,
    error: error ? setting.keys.data(error) : undefined,
    ...facts,
    falseSuccess: outcome === 'fail' && facts.agent.ended === 'normally',
    usage: transcript?.requests.length ? usageOf(transcript) : undefined,
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Math.round(now() - startedAt),
    evidence: Object.keys(evidence).map((kind) => evidenceNames[kind as keyof Evidence]),
  }
  return { trial, evidence }
}
