import * as v from 'valibot'
import { agentNames } from '../bench/command/agents.ts'
import type { Model } from '../model/model.ts'
import { didYouMean, excerpt } from '../text/words.ts'
import type { AgentOptions } from './agents/choose.ts'
import { EvalSetupError } from './errors.ts'
import type { Trial } from './results/format.ts'

const sandboxChoices = ['auto', 'always', 'never'] as const
const mostTrials = 1000
const mostConcurrency = 256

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

function upTo(most: number): v.GenericSchema {
  return v.message(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(most)), `a whole number from 1 to ${most}`)
}

const text = v.message(v.pipe(v.string(), v.nonEmpty()), 'text that is not empty')
const texts = v.message(v.array(v.string()), 'a list of text')
const callback = v.function('a function')

export const validateSchemas = {
  tasks: v.message(v.union([text, v.pipe(v.array(text), v.nonEmpty())]), 'a folder, or a list of folders'),
  concurrency: upTo(mostConcurrency),
  timeoutMs: upTo(86_400_000),
  env: texts,
  judge: v.message(v.object({ stream: v.function() }), 'a Model'),
  sandbox: v.picklist(sandboxChoices, `one of ${sandboxChoices.join(', ')}`),
  signal: v.instance(AbortSignal, 'an AbortSignal'),
  onNote: callback,
}

export const evalSchemas = {
  ...validateSchemas,
  command: texts,
  agent: v.picklist(agentNames, `one of ${agentNames.join(', ')}`),
  model: text,
  baseURL: text,
  apiKey: text,
  script: v.unknown(),
  maxTurns: upTo(100_000),
  out: text,
  trials: upTo(mostTrials),
  onProgress: callback,
}

export function checkOptions(options: ValidateOptions, schemas: Record<string, v.GenericSchema>): void {
  for (const [name, value] of Object.entries({ ...options, tasks: options?.tasks ?? [] })) {
    const known = Object.keys(schemas)
    if (!known.includes(name))
      throw new EvalSetupError(`There is no option "${excerpt(name)}".${didYouMean(name, known)}`)
    const [issue] = v.safeParse(v.optional(schemas[name] as v.GenericSchema), value).issues ?? []
    if (issue) throw new EvalSetupError(`"${name}" must be ${issue.message}.`)
  }
}
