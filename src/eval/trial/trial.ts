import { now, type Transcript } from '../../bench/record/transcript.ts'
import type { Model } from '../../model/model.ts'
import { timelineOfTranscript } from '../../telemetry/timeline/read.ts'
import { timelineHtml } from '../../telemetry/timeline/views/html.ts'
import { excerpt, messageOf, plural } from '../../text/words.ts'
import type { Agent, Ending } from '../agents/agent.ts'
import { outageOf, toolsOf, usageOf } from '../agents/observe.ts'
import type { EvalContext } from '../context.ts'
import { TrialError } from '../errors.ts'
import { type Check, type Evidence, evidenceNames, type Trial } from '../results/format.ts'
import { fullDisk, isDiskFull } from '../sandbox/disk.ts'
import { floodMiB, Output } from '../sandbox/output.ts'
import { Sandbox } from '../sandbox/sandbox.ts'
import type { Task } from '../tasks/task.ts'
import { changesIn, checkUnchanged, diffOf } from './changes.ts'
import { examine } from './control.ts'
import { watchCommands } from './ran.ts'
import { checkRubric } from './rubric.ts'
import { checkScript, runTests } from './tests.ts'

/** One agent on one task. Validating needs no control run, since it is one itself. */
interface TrialSetup {
  task: Task
  agent: Agent
  isControlled: boolean
}

/** Filled as the trial goes, so that an error keeps all that came before it. */
interface TrialSoFar extends Pick<Trial, 'agent' | 'tools' | 'checks' | 'reward' | 'control'> {
  transcript?: Transcript
  evidence: Evidence
}

function agentOf({ ended, detail }: Ending, flooded: boolean, timeoutMs: number): Omit<Trial['agent'], 'durationMs'> {
  if (ended !== 'stopped') return { ended, detail }
  if (flooded) return { ended: 'flood', detail: `was ended for printing over ${floodMiB} MiB` }
  return { ended: 'timeout', detail: `was ended after ${plural(timeoutMs / 1000, 'second')}` }
}

/** `isUnseen`: it was given a real model, and made no request to it. */
async function runAgent(
  { task, agent }: TrialSetup,
  sandbox: Sandbox,
  context: EvalContext,
  found: TrialSoFar,
): Promise<{ ran: Check[]; outage?: TrialError; isUnseen: boolean }> {
  const account = await sandbox.account(task.offline.agent)
  await using watch = await watchCommands(task, account, sandbox.workdir)
  const endpoint = await agent.openEndpoint?.()
  const [output, startedAt, timeoutMs] = [new Output(), now(), context.timeoutMs ?? task.timeoutsMs.agent]
  const timeout = AbortSignal.timeout(Math.ceil(timeoutMs))
  const signal = AbortSignal.any([context.signal, timeout])
  const assignment = { task, sandbox, account, env: watch.env, endpoint, output, signal }
  const ending = await agent.work(assignment).finally(() => endpoint?.close())
  context.signal.throwIfAborted()
  const endedAt = now()
  const transcript = endpoint?.transcript({ startedAt, endedAt, passed: false, checks: [], telemetryProblems: [] })
  found.agent = { ...agentOf(ending, output.flooded, timeoutMs), durationMs: Math.round(endedAt - startedAt) }
  found.evidence.agent = output.text()
  found.transcript = transcript
  found.tools = ending.tools ?? (transcript?.requests.length ? toolsOf(transcript) : undefined)
  const isSeen = Boolean(transcript?.requests.length)
  const seenOutage = transcript && !ending.isModelsFault ? outageOf(transcript, found.agent.ended) : undefined
  // Where the requests were seen, the agent's own word on its model counts for nothing.
  const outage = ending.outage ?? (isSeen ? seenOutage : ending.claimedOutage)
  if (outage && endpoint?.keyFix && transcript?.requests.at(-1)?.fault === 'auth')
    outage.message += ` ${endpoint.keyFix}`
  return { ran: await watch.checks(), outage, isUnseen: Boolean(endpoint?.modelId) && !isSeen }
}

async function investigate(attempt: TrialSetup, context: EvalContext, found: TrialSoFar): Promise<void> {
  const { task, isControlled } = attempt
  const { evidence, checks } = found
  const allPassed = (): boolean => checks.every(({ passed }) => passed)
  await checkScript(task)
  await using sandbox = await Sandbox.create(task, context.confinement)
  const { ran, outage, isUnseen } = await runAgent(attempt, sandbox, context, found)
  const changes = await changesIn(sandbox.workspace, task.files)
  evidence.diff = diffOf(changes)
  if (outage) throw outage
  const unchanged = task.unchanged.map((pattern) => checkUnchanged(pattern, changes))
  const output = new Output()
  const run = await runTests(task, sandbox, output, context.signal).finally(() => {
    evidence.tests = output.text()
  })
  checks.push({ kind: 'tests', passed: run.ended === 'passed', text: run.text }, ...unchanged, ...ran)
  found.reward = run.reward
  if (!allPassed()) await sandbox.checkDisk()
  // A trial that changed what it must not has failed, whatever the state of the tests.
  if (isControlled && run.ended !== 'passed' && unchanged.every(({ passed }) => passed)) {
    const { control, log, error } = await examine(run, task, context)
    found.control = control
    if (log !== undefined) evidence.control = log
    if (error) throw error
  }
  if (isUnseen && allPassed()) {
    throw new TrialError('agent', 'The agent made no request to --model, so this pass says nothing of that model.')
  }
  for (const criterion of task.rubric) {
    // No verdict could save a trial that has already failed.
    if (!allPassed()) break
    const work = context.masker.data({
      instruction: task.instruction,
      diff: evidence.diff,
      output: evidence.agent ?? '',
    })
    checks.push(await checkRubric(context.judge as Model, criterion, work, context.signal))
  }
}

/** It rejects only if the eval is interrupted, and the trial is then as if it had never begun. */
export async function runTrial(
  attempt: TrialSetup,
  number: number,
  context: EvalContext,
): Promise<{ trial: Trial; evidence: Evidence }> {
  const { task } = attempt
  const startedAt = now()
  const found: TrialSoFar = {
    agent: { ended: 'not_started', detail: 'was not started', durationMs: 0 },
    checks: [],
    evidence: {},
  }
  const error = await investigate(attempt, context, found).catch((caught): Trial['error'] => {
    context.signal.throwIfAborted()
    const thrown = isDiskFull(caught) ? fullDisk() : caught
    if (thrown instanceof TrialError) return { cause: thrown.kind, message: thrown.message }
    if (thrown.syscall) return { cause: 'sandbox', message: excerpt(messageOf(thrown), 300) }
    throw thrown
  })
  const { transcript, evidence, ...facts } = context.masker.data(found)
  const outcome = error ? 'error' : facts.checks.every(({ passed }) => passed) ? 'pass' : 'fail'
  if (transcript) {
    const whole = { ...transcript, passed: outcome === 'pass', checks: facts.checks }
    evidence.transcript = `${JSON.stringify(whole)}\n`
    const timeline = timelineOfTranscript(whole, `${task.name}, trial ${number}`)
    // After a control run the tests have failed either way, and the trial may yet become a fail.
    evidence.timeline = timelineHtml({ ...timeline, status: error && !facts.control ? 'error' : timeline.status })
  }
  const trial: Trial = {
    task: task.name,
    number,
    outcome,
    error: error ? context.masker.data(error) : undefined,
    ...facts,
    falseSuccess: outcome === 'fail' && facts.agent.ended === 'normally',
    usage: transcript?.requests.length ? usageOf(transcript) : undefined,
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Math.round(now() - startedAt),
    evidence: Object.keys(evidence).map((kind) => evidenceNames[kind as keyof Evidence]),
  }
  return { trial, evidence }
}
