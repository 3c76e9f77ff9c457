import { field } from '../../../model/fields.ts'
import { type Endpoint, listedModel, type ProtocolDefinition, type RequestHead } from '../definition.ts'
import { googleAction, googlePathWith } from '../google.ts'
import { geminiCodec } from './codec.ts'
import { geminiEmbeddings } from './embeddings.ts'
import { geminiOutline } from './outline.ts'
import { readGemini } from './read-reply.ts'

function route(head: RequestHead): Endpoint | undefined {
  const { model, action } = googleAction(head)
  if (action === 'generateContent') return { kind: 'reply', model }
  if (action === 'countTokens') return { kind: 'count', model }
  if (action === 'embedContent') return { kind: 'embed', model }
  if (action === 'batchEmbedContents') return { kind: 'embed', model, batch: true }
  if (action !== 'streamGenerateContent') return undefined
  return { kind: 'reply', model, framing: new URLSearchParams(head.query).get('alt') === 'sse' ? 'sse' : 'array' }
}

function modelOf(id: string): Record<string, unknown> {
  return { name: `models/${id}`, displayName: id, supportedGenerationMethods: ['generateContent', 'countTokens'] }
}

export const gemini: ProtocolDefinition = {
  title: 'Gemini',
  pathEnd: ':generateContent',
  route,
  isItsClient: ({ path, headers }) =>
    Boolean(headers['x-goog-api-key'] || headers['x-goog-api-client']) || /\/v1beta1?\/(?!openai)/.test(path),
  codec: geminiCodec,
  models: (name) => (name === undefined ? { models: [modelOf(listedModel)] } : modelOf(name)),
  count: { requestIn: (json) => json.generateContentRequest ?? json, body: (tokens) => ({ totalTokens: tokens }) },
  embeddings: geminiEmbeddings,
  variables: (url, key) => ({
    GOOGLE_GEMINI_BASE_URL: url,
    GOOGLE_VERTEX_BASE_URL: url,
    GEMINI_API_KEY: key,
    GOOGLE_API_KEY: key,
    GOOGLE_GENERATIVE_AI_API_KEY: key,
  }),
  recording: { read: readGemini, outline: geminiOutline, keyHeader: 'x-goog-api-key', pathWith: googlePathWith },
  traits: {
    argumentsAsText: 'never',
    hasKeepAlives: false,
    // It also streams as one JSON array.
    streamsEvents: ({ raw }) => Boolean(raw?.path.includes('alt=sse')),
    reasoning: {
      sentBy: 'Gemini with includeThoughts',
      mayCome: ({ raw }) => Boolean(field(raw?.body, 'generationConfig', 'thinkingConfig', 'includeThoughts')),
    },
  },
}
