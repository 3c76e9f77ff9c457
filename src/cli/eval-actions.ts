import { join } from 'node:path'
import type { AgentName } from '../bench/command/agents.ts'
import { shortPath } from '../bench/script/source.ts'
import {
  compareResults,
  EvalSetupError,
  evaluate,
  readResults,
  type ValidateOptions,
  validateTasks,
} from '../eval/index.ts'
import { isFinished } from '../eval/results/format.ts'
import { progressOn } from '../eval/views/progress.ts'
import { comparisonText, resultsText, validationsText } from '../eval/views/terminal.ts'
import { ModelSetupError, namedModel } from '../providers/named.ts'
import { printable } from '../text/words.ts'
import { exitCodes, interruption, UsageError } from './exit.ts'
import { keyIn } from './options.ts'

export interface EvalFlags extends Pick<ValidateOptions, 'env' | 'concurrency' | 'sandbox'> {
  model?: string
  baseUrl?: string
  keyEnv?: string
  script?: string
  agent?: AgentName
  trials?: number
  timeout?: number
  maxTurns?: number
  judge?: string
  judgeBaseUrl?: string
  judgeKeyEnv?: string
  out?: string
  json?: boolean
  validate?: boolean
  show?: boolean
  compare?: boolean
}

function print<Value>(value: Value, textOf: (value: Value) => string, { json }: EvalFlags): void {
  console.log(json ? JSON.stringify(value, undefined, 2) : textOf(value))
}

async function commonOptions(tasks: string[], flags: EvalFlags, signal: AbortSignal): Promise<ValidateOptions> {
  const { env, concurrency, sandbox, timeout, judgeBaseUrl: baseURL } = flags
  if (tasks.length === 0) throw new UsageError('Name a task, or a folder of tasks, before "--".')
  if (baseURL !== undefined && flags.judge === undefined) throw new UsageError('--judge-base-url needs --judge.')
  const apiKey = keyIn(flags.judgeKeyEnv, '--judge-key-env')
  if (apiKey !== undefined && flags.judge === undefined) throw new UsageError('--judge-key-env needs --judge.')
  const judge = flags.judge === undefined ? undefined : await namedModel(flags.judge, { baseURL, apiKey })
  return { tasks, env, concurrency, sandbox, judge, signal, timeoutMs: timeout && Math.ceil(timeout * 1000) }
}

async function run(options: ValidateOptions, command: string[] | undefined, flags: EvalFlags): Promise<boolean> {
  const { agent, model, baseUrl: baseURL, script, maxTurns, trials, out } = flags
  const apiKey = keyIn(flags.keyEnv)
  const { onProgress, end } = progressOn(process.stderr)
  const own = { command, agent, model, baseURL, apiKey, script, maxTurns, trials, out, onProgress }
  const results = await evaluate({ ...options, ...own }).finally(end)
  if (!flags.json) console.error()
  print(results, resultsText, flags)
  const folder = printable(shortPath(results.folder) || '.')
  console.error(`\nThe report is ${join(folder, 'report.html')}.`)
  const isOpen = results.totals.missing > 0 || !results.trials.every(isFinished)
  if (isOpen) console.error(`To run the trials that have no score, repeat the command with: --out ${folder}`)
  return results.passed
}

async function validate(options: ValidateOptions, flags: EvalFlags): Promise<boolean> {
  const validations = await validateTasks(options)
  print(validations, validationsText, flags)
  return validations.every(({ valid }) => valid)
}

async function show([folder, ...others]: string[], flags: EvalFlags): Promise<boolean> {
  if (!folder || others.length > 0) throw new UsageError('--show takes one results folder.')
  const results = await readResults(folder)
  print(results, resultsText, flags)
  return results.passed
}

async function compare([first, second, ...others]: string[], flags: EvalFlags): Promise<boolean> {
  if (!first || !second || others.length > 0)
    throw new UsageError('--compare takes two results folders, the older first.')
  const comparison = compareResults(await readResults(first), await readResults(second))
  print(comparison, comparisonText, flags)
  return comparison.verdict === 'better' || comparison.verdict === 'noise'
}

export async function runEval(paths: string[], command: string[] | undefined, flags: EvalFlags): Promise<void> {
  const mode = (['validate', 'show', 'compare'] as const).find((name) => flags[name])
  if (mode && command) throw new UsageError(`--${mode} runs no agent. Leave out the command.`)
  const signal = interruption()
  const act = async (): Promise<boolean> => {
    if (mode === 'show') return show(paths, flags)
    if (mode === 'compare') return compare(paths, flags)
    const options = await commonOptions(paths, flags, signal)
    return mode ? validate(options, flags) : run(options, command, flags)
  }
  const passed = await act().catch((error) => {
    throw error instanceof EvalSetupError || error instanceof ModelSetupError ? new UsageError(error.message) : error
  })
  process.exitCode = signal.aborted ? signal.reason : passed ? exitCodes.passed : exitCodes.failed
}
