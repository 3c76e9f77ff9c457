import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { devNull } from 'node:os'
import { basename, isAbsolute, resolve } from 'node:path'
import type { AgentName } from '../../bench/command/agents.ts'
import { compile } from '../../bench/script/compile.ts'
import type { Script } from '../../bench/script/format.ts'
import { loadScript } from '../../bench/script/load.ts'
import { anchored } from '../../process/paths.ts'
import { addressOf, ModelSetupError, namedModel } from '../../providers/named.ts'
import type { Masker } from '../../secrets/masker.ts'
import { excerpt } from '../../text/words.ts'
import { EvalSetupError } from '../errors.ts'
import { codeFile } from '../sandbox/home.ts'
import { findProgram } from '../sandbox/programs.ts'
import { digestOf } from '../tasks/files.ts'
import type { Agent } from './agent.ts'
import { commandAgent, presetCommands } from './command.ts'
import { type OpenEndpoint, proxiedEndpoint, scriptedEndpoint } from './endpoint.ts'
import { runtimeAgent } from './runtime.ts'

export interface AgentOptions {
  /** A program and its arguments. Without it or `agent`, the agent is tableread's runtime with its workspace tools. */
  command?: readonly string[]
  /** A coding agent to point at `model` or `script`. It has a `command` of its own, which you may replace. */
  agent?: AgentName
  /** A real model, as `PROVIDER:NAME`. The agent reaches it through a proxy, which holds the key. */
  model?: string
  baseURL?: string
  /** The key for `model`. Without it, the provider's variable is used, and only for the provider's own host. */
  apiKey?: string
  /** In place of a model, for a dry run: a script, or the path of one. Each trial plays it from the start. */
  script?: Script | string
  /** For tableread's runtime. 50 if left out. */
  maxTurns?: number
}

export interface ChosenAgent extends Agent {
  label: string
  /** What makes it this agent and no other, by the words that name each in a message. */
  conditions: Record<string, string>
  /** The files that its command names. */
  files: string[]
}

const defaultMaxTurns = 50
const fingerprint = (text: string): string => digestOf(text).slice(0, 12)

function refuseContradictions({ command, agent, model, baseURL, apiKey, script, maxTurns }: AgentOptions): void {
  const hasModel = model !== undefined || script !== undefined
  const mistakes: [unknown, string][] = [
    [model !== undefined && script !== undefined, 'Give --model or --script, not both.'],
    [baseURL !== undefined && model === undefined, '--base-url needs --model PROVIDER:NAME.'],
    [apiKey !== undefined && model === undefined, '--key-env needs --model PROVIDER:NAME.'],
    [agent && !hasModel, '--agent needs --model PROVIDER:NAME, or --script FILE for a dry run.'],
    [!command && !hasModel, 'Name the agent: a command after "--", or --model PROVIDER:NAME, or --script FILE.'],
    [command && !command[0], 'The command after "--" is empty.'],
    [maxTurns && (command || agent), "--max-turns is for tableread's own runtime, and does not reach a command."],
  ]
  const [, message] = mistakes.find(([isMade]) => isMade) ?? []
  if (message) throw new EvalSetupError(message)
}

/** For a report, so with no secret in it. */
function shown(words: readonly string[], masker: Masker): string {
  return masker
    .words(words)
    .map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word)))
    .join(' ')
}

/** A bare word such as `test` names nothing outside the workspace. A shell's line may name a script among its words. */
function pathsIn(word: string): string[] {
  const whole = anchored(word, devNull, process.cwd()).replace(/^--?[\w-]+=/, '')
  const scripts = word.split(/[\s"';&|()]+/).filter((piece) => codeFile.test(piece))
  return [...new Set([whole, ...scripts])]
    .filter((path) => isAbsolute(path) && existsSync(path))
    .map((path) => resolve(path))
}

function describeCommand(
  words: readonly string[],
  masker: Masker,
): Pick<ChosenAgent, 'label' | 'conditions' | 'files'> {
  const [name = ''] = words
  const program = findProgram(name)
  if (!program) {
    const apart = /\s/.test(name) ? ' No shell splits a command, so give each argument on its own.' : ''
    throw new EvalSetupError(
      `Cannot start "${excerpt(name)}": there is no such program, or it is not executable.${apart}`,
    )
  }
  const named = words.slice(1).map((word) => resolve(word.replace(/^--?[\w-]+=/, '')))
  const files = [program, ...named.filter((path) => existsSync(path))]
  const code = files.filter((path) => codeFile.test(path) && statSync(path).isFile())
  const label = shown(words, masker)
  const conditions = {
    'the command': label,
    'the whole command line': fingerprint(label === words.join(' ') ? '' : JSON.stringify(words)),
    ...Object.fromEntries(
      code.map((path) => [`the code in ${basename(path)}`, fingerprint(readFileSync(path, 'utf8'))]),
    ),
  }
  const paths = [program, ...words.slice(1).flatMap(pathsIn)]
  return { label, conditions, files: paths.flatMap((path) => [path, realpathSync(path)]) }
}

interface Source {
  label: string
  conditions: Record<string, string>
  open: OpenEndpoint
}

async function scriptSource(given: Script | string, preset: AgentName | undefined): Promise<Source> {
  const script = typeof given === 'string' ? await loadScript(given) : given
  compile(script)
  const text = JSON.stringify(script, (_key, value) => (typeof value === 'function' ? String(value) : value))
  return {
    label: typeof given === 'string' ? `the script ${given}` : 'a script',
    conditions: { 'the script': fingerprint(text) },
    open: () => scriptedEndpoint(script, preset),
  }
}

async function modelSource(model: string, { baseURL, apiKey }: AgentOptions, isRuntime: boolean): Promise<Source> {
  const address = addressOf(model, { baseURL, apiKey })
  // It makes no request, and fails if the provider's package is missing.
  if (isRuntime) await namedModel(model, { baseURL, apiKey })
  const label = `${address.provider}:${address.modelId}`
  // A local server may come back on another port.
  const conditions = { 'the model': label, "the model's host": new URL(address.baseURL).hostname }
  return { label, conditions, open: () => proxiedEndpoint(address) }
}

function asSetupError(error: unknown): never {
  throw error instanceof ModelSetupError ? new EvalSetupError(error.message, { cause: error }) : error
}

/** Checks all that can be checked of an agent before a trial starts. */
export async function chooseAgent(
  options: AgentOptions,
  passed: Record<string, string>,
  masker: Masker,
): Promise<ChosenAgent> {
  refuseContradictions(options)
  const { agent: preset, model, script, maxTurns = defaultMaxTurns } = options
  const words = options.command ?? (preset && presetCommands[preset])
  const own = words
    ? { ...commandAgent(words, preset, passed), ...describeCommand(words, masker) }
    : {
        ...runtimeAgent(maxTurns),
        label: "tableread's runtime",
        conditions: { '--max-turns': `${maxTurns}` },
        files: [],
      }
  const source =
    script !== undefined
      ? await scriptSource(script, preset)
      : model !== undefined
        ? await modelSource(model, options, !words).catch(asSetupError)
        : undefined
  const label = source ? `${own.label} with ${source.label}` : own.label
  const conditions = { ...own.conditions, ...source?.conditions, ...(preset && { '--agent': preset }) }
  return { ...own, ...masker.data({ label, conditions }), openEndpoint: source?.open }
}
