import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { dummyKey, type Environment, withDummies } from '../../secrets/environment.ts'
import type { Protocol } from '../script/request.ts'
import { sdkVariables } from '../server/sdk-variables.ts'
import { type AgentName, presets } from './agents.ts'
import { basicsOf, proxyExceptions } from './environment.ts'

export interface Surroundings {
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
async function scratchHome(agent: AgentName, surroundings: Surroundings): Promise<Environment> {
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
  surroundings: Surroundings,
): Promise<{ env: Environment; replaced: string[] }> {
  const { url, cwd, env, passEnv, agent } = surroundings
  const forMock = sdkVariables(url)
  // Nothing that is passed on may point the command away from the mock.
  const passed = passEnv.filter((name) => (forMock[name] ?? dummyKey) === dummyKey).map((name) => [name, env[name]])
  const dummied = withDummies(env, passEnv, cwd)
  const made = agent ? await scratchHome(agent, surroundings) : { ...dummied.env, ...forMock }
  return {
    env: { ...made, ...Object.fromEntries(passed), ...proxyExceptions(made) },
    replaced: agent ? [] : dummied.replaced,
  }
}
