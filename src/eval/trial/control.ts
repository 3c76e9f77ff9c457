// Tests that do not pass are the agent's fail, or an error of the task or the machine. What they print cannot tell
// which, because the agent's code prints there too. So they are run again, at once, on work that is not the agent's:
//
// - On the task's solution. If they pass there, they work on this machine now, and the trial is a fail.
// - Without a solution, on the starting files. The tests are meant to fail there, so that run can only show that they
//   are able to reach a verdict. It is made only for a trial in which they reached none.
//
// A starting workspace may hang the tests by design, and a solution may be out of date. Such a control decides nothing.
// The trial is then an error until another trial of the task passes the tests, which proves them: see `settled`.
import { type Agent, endingOf } from '../agents/agent.ts'
import type { EvalContext } from '../context.ts'
import { TrialError } from '../errors.ts'
import { type Control, provenTasks, type Trial } from '../results/format.ts'
import { Output } from '../sandbox/output.ts'
import { Sandbox } from '../sandbox/sandbox.ts'
import type { Scripts, Task } from '../tasks/task.ts'
import { install, runTests, type TestRun } from './tests.ts'

export function solver(solution: Scripts): Agent {
  return {
    needsNetwork: false,
    async work({ account, env, output, signal }) {
      const line = await install(solution, 'solution', account)
      return endingOf(await account.run({ ...line, env: { ...line.env, ...env }, ...output.listening(signal) }))
    },
  }
}

async function runControl(
  task: Task,
  solution: Scripts | undefined,
  context: EvalContext,
  output: Output,
): Promise<TestRun> {
  await using sandbox = await Sandbox.create(task, context.confinement)
  if (solution) {
    const account = await sandbox.account(task.offline.agent)
    const timeout = AbortSignal.timeout(task.timeoutsMs.agent)
    const signal = AbortSignal.any([context.signal, timeout])
    await solver(solution).work({ task, sandbox, account, env: {}, endpoint: undefined, output, signal })
    if (timeout.aborted) output.add(Buffer.from('[The solution ran out of time.]\n'))
  }
  const run = await runTests(task, sandbox, output, context.signal)
  if (run.ended !== 'passed') await sandbox.checkDisk()
  return run
}

const hasVerdict = ({ ended }: TestRun): boolean => ended === 'passed' || ended === 'failed'

/** For a run that did not pass. With no `error`, the trial is a fail. */
export async function examine(
  run: TestRun,
  task: Task,
  context: EvalContext,
): Promise<{ control?: Control; log?: string; error?: TrialError }> {
  const { solution } = task
  if (!solution && hasVerdict(run)) return {}
  const output = new Output()
  const second = await runControl(task, solution, context, output)
  const control = { on: solution ? 'solution' : 'start', ended: second.ended, text: second.text }
  const found = { control, log: output.text() }
  // Tests that lack a program may fail on other work before they come to it.
  const onlyAgentBreaksThem = hasVerdict(second) && !hasVerdict(run) && run.ended !== 'unequipped'
  if (second.ended === 'passed' || onlyAgentBreaksThem) return found
  const work = solution ? "the task's solution" : 'the starting files'
  const how = second.text === run.text ? 'They end the same way' : 'They do not pass'
  const cure = solution ? 'Check the task with --validate.' : 'A solution/solve.sh would show whether they can pass.'
  const message = `${run.text} ${how} on ${work}, so the agent may not be the cause. ${cure}`
  return { ...found, error: new TrialError(run.ended === 'stopped' ? 'tests_timeout' : 'tests', message) }
}

/** Tests that reach no verdict even on the solution point at the machine, whatever they did at another time. */
function isUndecided({ error, control }: Trial): boolean {
  return error !== undefined && control !== undefined && (control.on === 'start' || control.ended === 'failed')
}

/** The errors that have become fails, because another trial has shown that their task's tests can pass. */
export function settled(trials: readonly Trial[]): Trial[] {
  const proven = provenTasks(trials)
  return trials
    .filter((trial) => proven.has(trial.task) && isUndecided(trial))
    .map((trial) => ({ ...trial, outcome: 'fail', error: undefined, falseSuccess: trial.agent.ended === 'normally' }))
}
