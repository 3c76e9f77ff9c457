import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { withoutAwsAccount } from '../../secrets/aws.ts'
import { dummyKey, type Environment, variablesInFiles, withDummies } from '../../secrets/environment.ts'
import type { Protocol } from '../script/request.ts'
import { sdkVariables } from '../server/sdk-variables.ts'
import { type AgentName, presets } from './agents.ts'
import { azureVariables } from './azure.ts'
import { basicsOf, proxyExceptions } from './environment.ts'

export interface ProgramEnvironment {
  /** The mock's origin. */
  url: string
  cwd: string
  /** What the environment is made from. */
  env: Environment
  /** The variables that the command gets as they are, secret or not. */
  passEnv: readonly string[]
  agent?: AgentName
  /** Where a coding agent's home is made. Whoever names it removes it. */
  scratch: string
  protocol?: Protocol
  acp?: boolean
  /** The coding agent is told of the script's tools. */
  hasTools?: boolean
  otlpUrl?: string
}

/** Configures a coding agent in a new home, and gives the whole environment for it. */
async function scratchHome(agent: AgentName, surroundings: ProgramEnvironment): Promise<Environment> {
  const { url, cwd, env, scratch, otlpUrl, hasTools, protocol, acp } = surroundings
  // Side by side, because Codex will not keep its helpers in a home that is inside the temporary directory.
  const [home, temp] = [join(scratch, 'home'), join(scratch, 'tmp')]
  for (const folder of [home, temp]) await mkdir(folder, { recursive: true })
  const setting = { url, home, temp, otlpUrl, protocol, acp, mcpUrl: hasTools ? `${url}/mcp` : undefined }
  for (const [path, text] of Object.entries(presets[agent].files(setting))) {
    await mkdir(dirname(join(home, path)), { recursive: true })
    await writeFile(join(home, path), text)
  }
  const places = { HOME: home, USERPROFILE: home, TMPDIR: temp, TEMP: temp, TMP: temp, PWD: resolve(cwd) }
  return { ...basicsOf(env), ...places, ...sdkVariables(url), ...presets[agent].env(setting) }
}

/** The whole environment of a command that is pointed at the mock, and the secret variables that it has dummies for. */
export async function commandEnvironment(
  surroundings: ProgramEnvironment,
): Promise<{ env: Environment; replaced: string[] }> {
  const { url, cwd, env, passEnv, agent } = surroundings
  const inFiles = Object.fromEntries(variablesInFiles(cwd))
  const own = { ...inFiles, ...env }
  const forMock = {
    ...sdkVariables(url),
    ...(!agent && azureVariables(url, { ...own, NODE_OPTIONS: env.NODE_OPTIONS }, cwd)),
  }
  // Nothing that is passed on may point the command away from the mock.
  const passed = passEnv.filter((name) => (forMock[name] ?? dummyKey) === dummyKey).map((name) => [name, env[name]])
  const dummied = withDummies(env, passEnv, cwd)
  const aws = withoutAwsAccount(own, passEnv)
  // A loader would fill a variable that is removed with the real value from its file.
  const kept = Object.keys(inFiles).filter((name) => dummied.replaced.includes(name) && aws[name] === undefined)
  const made = agent
    ? await scratchHome(agent, surroundings)
    : { ...dummied.env, ...aws, ...Object.fromEntries(kept.map((name) => [name, dummied.env[name]])), ...forMock }
  return {
    env: { ...made, ...Object.fromEntries(passed), ...proxyExceptions(made) },
    replaced: agent ? [] : [...dummied.replaced, ...(own.AWS_PROFILE && 'AWS_PROFILE' in aws ? ['AWS_PROFILE'] : [])],
  }
}
