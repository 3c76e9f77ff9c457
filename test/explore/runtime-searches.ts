import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createAnthropic } from '@ai-sdk/anthropic'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { createOpenAI } from '@ai-sdk/openai'
import { call, type Model, type Script } from 'tableread'
import { fromAiSdk } from 'tableread/ai-sdk'
import type { Agent, ExploreOptions, World } from 'tableread/explore'
import { tool } from 'tableread/runtime'
import { sqliteStore } from 'tableread/sqlite'
import type { StorePort } from '../../src/runtime/stores/store.ts'
import { runtimeAgent } from './runtime-subject.ts'

const input = { type: 'object' } as const
const refund = call('refund', { amount: 100 })
const email = call('email', { to: 'ada' })
const lookup = call('lookup', { order: 42 })

export const scripts = {
  'one approval': [refund, 'Done.'],
  'parallel calls': [[refund, email], 'Done.'],
  'two turns': [lookup, ['Found it.', refund, email], 'Done.'],
  'two exchanges': [email, 'Sent.', refund, 'Done.'],
  'three calls, three times': [[lookup, refund, email], [email, lookup, refund], [refund, email, lookup], 'Done.'],
} satisfies Record<string, Script>

const settings = ({ fetch, baseURL }: World) => ({ fetch, baseURL, apiKey: 'unused' })

export const wires = {
  chat: (world) => fromAiSdk(createOpenAI(settings(world)).chat('gpt-4.1')),
  responses: (world) => fromAiSdk(createOpenAI(settings(world)).responses('gpt-5.5')),
  anthropic: (world) => fromAiSdk(createAnthropic(settings(world))('claude-sonnet-4-6')),
  gemini: (world) => fromAiSdk(createGoogleGenerativeAI(settings(world))('gemini-3-pro-preview')),
} satisfies Record<string, (world: World) => Model>

/** Our runtime as any user would hand it to the explorer, with nothing but its public surface. */
export function runtimeSearch(script: Script, modelOf = (world: World): Model => world.model): ExploreOptions {
  const agent = (world: World) =>
    runtimeAgent(world, {
      model: modelOf(world),
      tools: {
        refund: tool({ input, needsApproval: true, execute: world.tool('refund', () => 'refunded') }),
        email: tool({ input, execute: world.tool('email', () => 'mailed') }),
        lookup: tool({ input, idempotent: true, execute: world.tool('lookup', () => 'found', { readOnly: true }) }),
      },
    })
  return { script, agent, needsApproval: ['refund'] }
}

/** Two owners need a store that tells them apart, and a `memoryStore` does so only within one process. */
export function duplicatesSearch(script: Script): ExploreOptions {
  const { agent, ...rest } = runtimeSearch(script)
  const onSqlite: ExploreOptions['agent'] = async (world) => {
    const disk = world.durable('disk', () => ({ folder: mkdtempSync(join(tmpdir(), 'owners-')) }))
    const store = world.durable('store', () => sqliteStore(join(disk.folder, 'runs.db')))
    const close = () =>
      (store as unknown as StorePort).close().finally(() => rmSync(disk.folder, { recursive: true, force: true }))
    return { ...(await agent(world)), close } as Agent
  }
  return { ...rest, agent: onSqlite, inject: ['duplicate'] }
}
