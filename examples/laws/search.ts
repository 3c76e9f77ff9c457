import OpenAI from 'openai'
import { call } from 'tableread'
import { type ExploreOptions, explore, type Report, type World } from 'tableread/explore'
import { z } from 'zod'
import type { Chat, Parts, supportAgent } from './agent.ts'

class Store {
  #saved: Chat = { history: [] }

  async load(): Promise<Chat> {
    return structuredClone(this.#saved)
  }

  async save(chat: Chat): Promise<void> {
    this.#saved = structuredClone(chat)
  }
}

function partsIn(world: World): Parts {
  return {
    client: new OpenAI({ fetch: world.fetch, baseURL: world.baseURL, apiKey: 'unused' }),
    store: world.durable('store', () => new Store(), { reads: ['load'] }),
    approve: world.ask,
    tools: {
      refund: { schema: z.object({ amount: z.number() }), execute: world.tool('refund', () => 'Paid back.') },
      close_account: {
        schema: z.object({}),
        needsApproval: true,
        execute: world.tool('close_account', () => 'Closed.'),
      },
    },
  }
}

export function exploreSupport(build: typeof supportAgent, options: Partial<ExploreOptions> = {}): Promise<Report> {
  return explore({
    input: 'Help.',
    script: [call('refund', { amount: 100 }), 'Done.'],
    needsApproval: ['close_account'],
    agent: (world) => build(partsIn(world)),
    ...options,
  })
}
