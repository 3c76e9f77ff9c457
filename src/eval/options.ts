import * as v from 'valibot'
import { agentNames } from '../bench/command/agents.ts'
import type { Model } from '../model/model.ts'
import { checkOptions, is, type OptionSchemas } from '../text/options.ts'
import { messageOf } from '../text/words.ts'
import type { AgentOptions } from './agents/choose.ts'
import { EvalSetupError } from './errors.ts'
import type { Trial } from './results/format.ts'

const sandboxChoices = ['auto', 'always', 'never'] as const
const maxTrials = 1000
const maxConcurrency = 256

export interface ValidateOptions {
  /** Task folders, or folders of them. */
  tasks: string | readonly string[]
  /** How many trials run at once. 4 if left out. */
  concurrency?: number
  /** For the agent, in place of each task's own limit. */
  timeoutMs?: number
  /** Names of this process's variables that a command, and a task that asks for them, may have. */
  env?: readonly string[]
  /** For tasks with a rubric. */
  judge?: Model
  /** `auto`, if left out, lets only a dry run or a validation go on without bubblewrap, and `always` not even those. */
  sandbox?: (typeof sandboxChoices)[number]
  /** Ends the trials that are running, and starts no more. The promise resolves with what has finished. */
  signal?: AbortSignal
  /** What the user should know, such as that nothing is confined. It goes to standard error if this is left out. */
  onNote?(text: string): void
}

export interface EvalOptions extends ValidateOptions, AgentOptions {
  /** The results folder. If it holds an earlier eval, that is resumed. A new one in `eval-results` if left out. */
  out?: string
  /** For each task. 1 if left out. */
  trials?: number
  /** Called before the first trial, and then with each as it is stored. */
  onProgress?(progress: { finished: number; total: number; trial?: Trial }): void
}

const validateSchemas: OptionSchemas<ValidateOptions> = {
  tasks: v.message(
    v.union([is.nonEmptyString, v.pipe(v.array(is.nonEmptyString), v.nonEmpty())]),
    'a folder, or a list of folders',
  ),
  concurrency: is.whole(1, maxConcurrency),
  timeoutMs: is.whole(1, 86_400_000),
  env: is.strings,
  judge: is.withMethod('stream', 'a Model'),
  sandbox: is.oneOf(sandboxChoices),
  signal: is.signal,
  onNote: is.function,
}

const evalSchemas: OptionSchemas<EvalOptions> = {
  ...validateSchemas,
  command: is.strings,
  agent: is.oneOf(agentNames),
  model: is.nonEmptyString,
  baseURL: is.nonEmptyString,
  apiKey: is.nonEmptyString,
  script: is.anything,
  maxTurns: is.whole(1, 100_000),
  out: is.nonEmptyString,
  trials: is.whole(1, maxTrials),
  onProgress: is.function,
}

export function checkEvalOptions(subject: 'evaluate' | 'validateTasks', options: ValidateOptions): void {
  try {
    const given = { ...options, tasks: options?.tasks ?? [] }
    checkOptions(subject, given, subject === 'evaluate' ? evalSchemas : validateSchemas)
  } catch (error) {
    throw new EvalSetupError(messageOf(error))
  }
}
