import { field } from '../../../model/fields.ts'
import { demandsCall } from '../../script/request.ts'
import { listedModel, type ProtocolDefinition, postedTo } from '../definition.ts'
import { googleAction, googlePathWith } from '../google.ts'
import { createdAt } from '../ids.ts'
import { anthropicCodec } from './codec.ts'
import { anthropicOutline } from './outline.ts'
import { readAnthropic } from './read-reply.ts'

function modelOf(id: string): Record<string, unknown> {
  return { type: 'model', id, display_name: id, created_at: new Date(createdAt * 1000).toISOString() }
}

/** Whether a request's `thinking` lets Claude think. */
export function turnsThinkingOn(thinking: unknown): boolean {
  const type = field(thinking, 'type')
  return type === 'enabled' || type === 'adaptive'
}

export const anthropic: ProtocolDefinition = {
  title: 'Anthropic Messages',
  pathEnd: '/messages',
  route(head) {
    const { model, action } = googleAction(head)
    if (action === 'rawPredict' && model === 'count-tokens') return { kind: 'count' }
    if (action === 'rawPredict' || action === 'streamRawPredict') return { kind: 'reply', model }
    return postedTo(head, { '/messages': { kind: 'reply' }, '/messages/count_tokens': { kind: 'count' } })
  },
  isItsClient: ({ headers }) => Boolean(headers['anthropic-version']),
  codec: anthropicCodec,
  models: (name) =>
    name === undefined
      ? { data: [modelOf(listedModel)], has_more: false, first_id: listedModel, last_id: listedModel }
      : modelOf(name),
  count: { body: (tokens) => ({ input_tokens: tokens }) },
  variables: (url, key) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key }),
  recording: { read: readAnthropic, outline: anthropicOutline, keyHeader: 'x-api-key', pathWith: googlePathWith },
  traits: {
    argumentsAsText: 'in streams',
    hasKeepAlives: true,
    reasoning: {
      sentBy: 'Claude with thinking on',
      mayCome: (request) => !demandsCall(request) && turnsThinkingOn(field(request.raw?.body, 'thinking')),
    },
  },
}
