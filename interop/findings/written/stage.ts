// The programs in this folder confirm a finding with a written script and no explorer, and exit with 0 if it holds.
// programs.test.ts runs each in an empty repository, with a scratch TMPDIR and a network that has only loopback.

import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { type AgentName, presets } from '../../../src/bench/command/agents.ts'
import { commandEnvironment } from '../../../src/bench/command/scratch-home.ts'
import type { ScriptObject } from '../../../src/bench/script/format.ts'
import { mockProvider } from '../../../src/index.ts'

/** A listening mock, and the options of execa that point a program at it, as `tableread run` would. */
export async function stage(script: ScriptObject, agent?: AgentName) {
  const provider = mockProvider({ ...script, lanes: agent ? presets[agent].lanes : {} })
  const place = { url: await provider.listen(), cwd: process.cwd(), scratch: tmpdir() }
  const { env } = await commandEnvironment({ ...place, env: process.env, passEnv: [], agent, hasTools: !!script.tools })
  return { provider, options: { env, extendEnv: false, reject: false, timeout: 120_000 } as const }
}

export async function until(what: string, holds: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 90_000; !(await holds()); await sleep(20)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`)
  }
}

export const fileAppears = (path: string): Promise<void> => until(path, () => existsSync(path))
