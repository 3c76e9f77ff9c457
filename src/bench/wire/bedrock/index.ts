// Amazon Bedrock has two protocols behind one host. Converse is its own, and is the same for every model. InvokeModel
// carries a model's own format, of which the mock plays Anthropic's. They share their errors and their binary streams.

import { field, textField } from '../../../model/fields.ts'
import { demandsCall } from '../../script/request.ts'
import { anthropic, turnsThinkingOn } from '../anthropic/index.ts'
import type { Endpoint, ProtocolDefinition, Recording, RequestHead } from '../definition.ts'
import { thinkingOf } from './claude.ts'
import { converseCodec } from './codec.ts'
import { isTitanEmbeddings, titanEmbeddings } from './embeddings.ts'
import { chunksAsText, eventsAsText } from './event-stream.ts'
import { invokeCodec } from './invoke.ts'
import { converseOutline } from './outline.ts'
import { readConverse } from './read-reply.ts'

/** AWS's SDKs encode the model's id, and other clients leave the slash of an ARN as it is. */
const modelPath = /\/model\/(.+)\/([a-z-]+)$/

function decoded(id: string): string {
  try {
    return decodeURIComponent(id)
  } catch {
    return id
  }
}

function routeAmong(actions: Record<string, Endpoint>): ProtocolDefinition['route'] {
  return ({ method, path }: RequestHead) => {
    const [, id, action = ''] = (method === 'POST' && modelPath.exec(path)) || []
    return id && Object.hasOwn(actions, action) ? ({ ...actions[action], model: decoded(id) } as Endpoint) : undefined
  }
}

const passedOn: Pick<Recording, 'keyHeader' | 'pathWith'> = {
  keyHeader: 'authorization',
  pathWith: (model, path) =>
    path.replace(modelPath, (_, _id, action) => `/model/${encodeURIComponent(model)}/${action}`),
}

/** The body for InvokeModel comes as base64. Its text is near enough for a count that is an estimate anyway. */
function requestToCount({ input }: Record<string, unknown>): unknown {
  const body = textField(input, 'invokeModel', 'body')
  if (!body) return field(input, 'converse')
  return { messages: [{ role: 'user', content: [{ text: Buffer.from(body, 'base64').toString() }] }] }
}

export const bedrock: ProtocolDefinition = {
  title: 'Bedrock Converse',
  pathEnd: '/model/ID/converse',
  route: routeAmong({
    converse: { kind: 'reply' },
    'converse-stream': { kind: 'reply', framing: 'event-stream' },
    'count-tokens': { kind: 'count' },
  }),
  isItsClient: ({ headers }) => Boolean(headers['x-amz-date'] ?? headers['amz-sdk-request']),
  codec: converseCodec,
  count: { requestIn: requestToCount, body: (tokens) => ({ inputTokens: tokens }) },
  // The second is LiteLLM's, which does not read AWS's own.
  variables: (url) => ({
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    AWS_BEDROCK_RUNTIME_ENDPOINT: url,
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'false',
  }),
  recording: { ...passedOn, read: readConverse, outline: converseOutline, streamText: eventsAsText },
  traits: {
    argumentsAsText: 'in streams',
    hasKeepAlives: false,
    asksForWaits: false,
    reasoning: {
      sentBy: 'Claude with thinking on',
      mayCome: (request) => !demandsCall(request) && turnsThinkingOn(thinkingOf(request.raw?.body)),
    },
  },
}

const invokeRoute = routeAmong({
  invoke: { kind: 'reply' },
  'invoke-with-response-stream': { kind: 'reply', framing: 'event-stream' },
})

export const bedrockAnthropic: ProtocolDefinition = {
  title: 'Anthropic Messages on Bedrock',
  pathEnd: '/model/ID/invoke',
  route(head) {
    const route = invokeRoute(head)
    return route?.kind === 'reply' && isTitanEmbeddings(route.model) ? { kind: 'embed', model: route.model } : route
  },
  embeddings: titanEmbeddings,
  codec: invokeCodec,
  variables: (url) => ({ ANTHROPIC_BEDROCK_BASE_URL: url }),
  recording: { ...anthropic.recording, ...passedOn, streamText: chunksAsText },
  traits: { ...anthropic.traits, hasKeepAlives: false, asksForWaits: false },
}
