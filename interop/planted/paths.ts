// The happy paths, which are the same for every flaw, and what joins the agent to the explorer.

import type { AgentMembers, ExploreOptions, Send, World } from '../../src/explore/hosts/in-process/api.ts'
import { call, type Script, think } from '../../src/index.ts'
import type { Conversation } from './agent/conversation.ts'
import { Disk } from './agent/journal.ts'
import { grade } from './agent/judge.ts'
import { anthropic, type Protocol, responses } from './agent/protocols.ts'
import { shopAgent } from './agent/shop.ts'
import type { Flaw } from './kinds.ts'

interface Path {
  script: Script
  providers: Protocol[]
  isGraded?: boolean
}

const email = call('send_email', { to: 'zoe@example.com', body: 'Dear Zoë, we are on it.' })
const pass = '{"pass":true}'

export const paths = {
  refund: {
    providers: [anthropic, responses],
    script: [[call('find_order', { order: 42 }), email, call('refund', { order: 42 })], 'Zoë gets 20 € back.'],
  },
  approvals: {
    providers: [responses, anthropic],
    script: [
      [think('Both were charged.'), call('refund', { order: 42 }), call('refund', { order: 43 })],
      [email, call('close_account', { customer: 'zoe' })],
      'Both are refunded, and the account is closed.',
    ],
  },
  // The two chapters are long enough to bring on a compaction.
  long: {
    providers: [anthropic, responses],
    script: {
      steps: [
        call('investigate', { question: 'Where is parcel 42?' }),
        'It is at the depot.',
        [call('read_manual', { chapter: 1 }), call('read_manual', { chapter: 2 })],
        email,
        'I have sent the instructions.',
      ],
      lanes: {
        subagent: {
          when: { contains: 'You trace parcels' },
          steps: [call('track_parcel', { order: 42 }), 'At the depot since Monday.'],
        },
      },
    },
  },
  graded: {
    providers: [responses, anthropic],
    isGraded: true,
    script: {
      steps: [call('search_help', { question: 'returns' }), 'You have 30 days.'],
      lanes: {
        relevance: { when: { contains: 'Rate the passage' }, steps: [pass] },
        grader: { when: { contains: 'Grade the answer' }, steps: [pass] },
      },
    },
  },
} satisfies Record<string, Path>

export type PathName = keyof typeof paths

function agentOf(world: World, { providers, isGraded }: Path, flaw?: Flaw): AgentMembers {
  const disk = world.durable('disk', () => new Disk(), { reads: ['read', 'leasedUntil'] })
  const outside = { fetch: world.fetch, approve: world.ask, wrap: world.tool, providers, disk, flaw }
  const { conversation, client } = shopAgent(outside)

  function membersOf(conversation: Conversation): AgentMembers {
    const send: Send = async (text, { signal, messageId = text }) => {
      const answering = conversation.send(text, messageId, signal)
      if (!isGraded) return answering
      const graded = await grade(client, answering, signal, flaw)
      // To resolve is to claim success.
      if ('unscored' in graded) throw new Error(graded.unscored)
      return graded
    }
    return {
      send,
      resume: send,
      handlesDuplicates: true,
      steer: (text) => conversation.steer(text),
      compact: () => conversation.compact(),
      fork: async () => membersOf(await conversation.fork()),
    }
  }
  return membersOf(conversation)
}

/** A search with default options. Without a flaw, the agent is the sound one. */
export function searchOf(name: PathName, flaw?: Flaw): ExploreOptions {
  return { script: paths[name].script, agent: (world) => agentOf(world, paths[name], flaw) }
}
