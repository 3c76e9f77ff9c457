import { Masker } from '../secrets/masker.ts'
import type { Agent } from './agents/agent.ts'
import { type EvalContext, inScratch } from './context.ts'
import { checkEvalOptions, type ValidateOptions } from './options.ts'
import { passedVariables, prepare } from './prepare.ts'
import type { Task } from './tasks/task.ts'
import { solver } from './trial/control.ts'
import { runTrial } from './trial/trial.ts'
import { reasonsOf } from './views/words.ts'

export interface Validation {
  task: string
  /** Its solution passes, and doing nothing fails. */
  valid: boolean
  /** `output` is what the solution and the tests printed. */
  problems: { message: string; output: string }[]
}

const idler: Agent = { needsNetwork: false, work: async () => ({ ended: 'normally', detail: 'did nothing' }) }

async function validate(task: Task, context: EvalContext): Promise<Validation> {
  const problems: Validation['problems'] = []
  const demand = async (agent: Agent, wanted: 'pass' | 'fail', who: string): Promise<void> => {
    const { trial, evidence } = await runTrial({ task, agent, isControlled: false }, 1, context)
    if (trial.outcome === wanted) return
    const verdict = { pass: 'passes', fail: 'fails', error: 'ends in an error' }[trial.outcome]
    const ending = /^(normally|not_started)$/.test(trial.agent.ended) ? [] : [`It ${trial.agent.detail}.`]
    const message = [`${who} ${verdict}.`, ...ending, ...reasonsOf(trial)].join(' ')
    problems.push({ message, output: (evidence.agent ?? '') + (evidence.tests ?? '') })
  }
  if (task.solution) await demand(solver(task.solution), 'pass', 'The solution')
  else problems.push({ message: 'There is no solution/solve.sh to show that it can be passed.', output: '' })
  await demand(idler, 'fail', 'Doing nothing')
  return { task: task.name, valid: problems.length === 0, problems }
}

/** Proves each task: its solution passes, and doing nothing fails. Nothing is stored. */
export async function validateTasks(options: ValidateOptions): Promise<Validation[]> {
  checkEvalOptions('validateTasks', options)
  const { onNote = console.error } = options
  const given = { passed: passedVariables(options.env), masker: new Masker() }
  const use = { ...given, worker: 'solution' as const, needsNetwork: false, agentFiles: [], hidden: [] }
  const { tasks, context, notes } = await prepare(options, use)
  for (const note of notes) onNote(note)
  const validations: (Validation | undefined)[] = []
  await inScratch(tasks, context, async (task, index) => {
    validations[index] = await validate(task, context)
  })
  const interrupted = { valid: false, problems: [{ message: 'It was interrupted.', output: '' }] }
  return tasks.map(({ name }, index) => validations[index] ?? { task: name, ...interrupted })
}
