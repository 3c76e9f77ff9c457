import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { withScratchFolder } from '../../process/scratch.ts'
import type { Environment } from '../../secrets/environment.ts'
import { sdkVariables } from '../server/sdk-variables.ts'
import { type AgentName, presets } from './agents.ts'
import { basicsOf } from './environment.ts'

/** Configures a coding agent in a new home, gives `use` the whole environment for it, and removes the home. */
export function withScratchHome<T>(
  agent: AgentName,
  { url, cwd, env, otlpUrl }: { url: string; cwd: string; env: Environment; otlpUrl?: string },
  use: (env: Environment) => Promise<T>,
): Promise<T> {
  return withScratchFolder(agent, async (root) => {
    // Side by side, because Codex will not keep its helpers in a home that is inside the temporary directory.
    const [home, temp] = [join(root, 'home'), join(root, 'tmp')]
    await Promise.all([mkdir(home), mkdir(temp)])
    const setting = { url, home, temp, otlpUrl }
    for (const [path, text] of Object.entries(presets[agent].files(setting))) {
      await mkdir(dirname(join(home, path)), { recursive: true })
      await writeFile(join(home, path), text)
    }
    const places = { HOME: home, USERPROFILE: home, TMPDIR: temp, TEMP: temp, TMP: temp, PWD: resolve(cwd) }
    return use({ ...basicsOf(env), ...places, ...sdkVariables(url), ...presets[agent].env(setting) })
  })
}
