import { field } from '../../../model/fields.ts'
import { dialectOf } from '../chat/dialects/index.ts'
import { type ProtocolDefinition, postedTo } from '../definition.ts'
import { reasoningModel } from '../openai-rules.ts'
import { responsesCodec } from './codec.ts'
import { responsesOutline } from './outline.ts'
import { readResponses } from './read-reply.ts'
import { storedRoute } from './stored-routes.ts'

export const responses: ProtocolDefinition = {
  title: 'Responses',
  pathEnd: '/responses',
  route: (head) =>
    postedTo(head, { '/responses': { kind: 'reply' }, '/responses/input_tokens': { kind: 'count' } }) ??
    storedRoute(head),
  dialectOf,
  codec: responsesCodec,
  count: { body: (tokens) => ({ object: 'response.input_tokens', input_tokens: tokens }) },
  // Its clients read those of Chat Completions.
  variables: () => ({}),
  recording: { read: readResponses, outline: responsesOutline, keyHeader: 'authorization' },
  traits: {
    argumentsAsText: 'always',
    hasKeepAlives: true,
    reasoning: {
      sentBy: "OpenAI's reasoning models",
      mayCome: ({ model = '' }) => reasoningModel.test(model),
      isShown: ({ raw }) => Boolean(field(raw?.body, 'reasoning', 'summary')),
    },
  },
}
