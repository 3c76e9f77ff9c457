import { type Endpoint, listedModel, type ProtocolDefinition, postedTo, type RequestHead } from '../definition.ts'
import { createdAt } from '../ids.ts'
import { chatCodec } from './codec.ts'
import { dialectOf, dialects } from './dialects/index.ts'
import { openAiEmbeddings } from './embeddings.ts'
import { chatOutline } from './outline.ts'
import { readChat } from './read-reply.ts'
import type { ChatRequest } from './request.ts'

function modelOf(id: string): Record<string, unknown> {
  return { id, object: 'model', created: createdAt, owned_by: 'tableread' }
}

const ends: Record<string, Endpoint> = { '/chat/completions': { kind: 'reply' }, '/embeddings': { kind: 'embed' } }

function route(head: RequestHead): Endpoint | undefined {
  // That is Ollama's, unless a client of OpenAI's has a base URL that ends in /api.
  if (head.path.endsWith('/api/embeddings') && !/openai/i.test(head.headers['user-agent'] ?? '')) return undefined
  return postedTo(head, ends)
}

export const chat: ProtocolDefinition = {
  title: 'Chat Completions',
  pathEnd: '/chat/completions',
  route,
  dialectOf,
  codec: chatCodec,
  models: (name) => (name === undefined ? { object: 'list', data: [modelOf(listedModel)] } : modelOf(name)),
  embeddings: (_route, json) => openAiEmbeddings(json),
  variables: (url, key) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_BASE: `${url}/v1`, OPENAI_API_KEY: key }),
  recording: { read: readChat, outline: chatOutline, keyHeader: 'authorization' },
  traits: {
    argumentsAsText: 'always',
    hasKeepAlives: true,
    reasoning: {
      sentBy: 'DeepSeek, llama.cpp and most servers of reasoning models',
      mayCome: ({ dialect = 'openai', raw }) => dialects[dialect]?.reasons?.(raw?.body as ChatRequest) ?? true,
    },
  },
}
