import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { type AgentName, presets } from '../../bench/command/agents.ts'
import { sdkVariables } from '../../bench/server/sdk-variables.ts'
import { anchored } from '../../process/paths.ts'
import { withoutAwsAccount } from '../../secrets/aws.ts'
import type { Environment } from '../../secrets/environment.ts'
import { TrialError } from '../errors.ts'
import type { Account } from '../sandbox/sandbox.ts'
import { type Agent, endingOf } from './agent.ts'
import type { Endpoint } from './endpoint.ts'

/** EX_TEMPFAIL of sysexits.h: how a command that reaches its own model says that the model was not to be had. */
const temporaryFailure = 75

/** Each reads its instruction from standard input. */
export const presetCommands: Record<AgentName, string[]> = {
  codex: ['codex', 'exec', '--skip-git-repo-check', '-'],
  claude: ['claude', '-p'],
  gemini: ['gemini'],
  opencode: ['opencode', 'run'],
  pi: ['pi', '-p'],
}

/** The presets name a model that only a script answers to. */
function withModel(configuration: string, modelId: string | undefined): string {
  if (!modelId) return configuration
  return configuration.replace(/"(tableread\/)?(?:scripted|gpt-5\.5)"/g, (_, provider = '') =>
    JSON.stringify(provider + modelId),
  )
}

async function pointAt(
  { url, modelId }: Endpoint,
  preset: AgentName | undefined,
  account: Account,
): Promise<Environment> {
  const modelNames = ['TABLEREAD_MODEL', 'ANTHROPIC_MODEL', 'GEMINI_MODEL']
  const env = { ...sdkVariables(url), ...Object.fromEntries(modelNames.map((name) => [name, modelId])) }
  if (!preset) return env
  const context = { url, home: account.home, temp: account.temp }
  for (const [path, text] of Object.entries(presets[preset].files(context))) {
    await mkdir(dirname(join(account.home, path)), { recursive: true })
    await writeFile(join(account.home, path), withModel(text, modelId))
  }
  const own = Object.entries(presets[preset].env(context))
  return { ...env, ...Object.fromEntries(own.map(([name, value]) => [name, value && withModel(value, modelId)])) }
}

export function commandAgent(words: readonly string[], preset: AgentName | undefined, passed: Environment): Agent {
  const typedIn = process.cwd()
  return {
    needsNetwork: true,
    async work({ task, sandbox, account, env, endpoint, output, signal }) {
      const [command = '', ...args] = words.map((word) => anchored(word, sandbox.workspace, typedIn))
      const aws = endpoint && !preset && withoutAwsAccount(passed, Object.keys(passed))
      const exit = await account.run({
        command,
        args,
        env: { ...passed, ...aws, ...env, ...(endpoint && (await pointAt(endpoint, preset, account))) },
        stdin: { text: task.instruction },
        ...output.listening(signal),
      })
      const ending = endingOf(exit)
      if (exit.aborted || exit.exitCode !== temporaryFailure) return ending
      const message = `The agent exited with ${temporaryFailure}, which says that its model was not available.`
      return { ...ending, claimedOutage: new TrialError('model', message) }
    },
  }
}
