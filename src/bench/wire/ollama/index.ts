// Ollama's own API. Its routes under /v1 speak OpenAI's protocols, and are answered as those.

import { field } from '../../../model/fields.ts'
import { type Endpoint, type ProtocolDefinition, postedTo, type RequestHead } from '../definition.ts'
import { ollamaCodec } from './codec.ts'
import { ollamaEmbeddings } from './embeddings.ts'
import { readOllama } from './read-reply.ts'

function route(head: RequestHead): Endpoint | undefined {
  const [, action] = (head.method === 'GET' && head.path.match(/\/api\/(tags|ps|version)$/)) || []
  if (action) return { kind: 'own', action }
  return postedTo(head, {
    '/api/chat': { kind: 'reply' },
    '/api/embed': { kind: 'embed', batch: true },
    '/api/embeddings': { kind: 'embed' },
    '/api/show': { kind: 'own', action: 'show' },
  })
}

export const ollama: ProtocolDefinition = {
  title: 'Ollama',
  pathEnd: '/api/chat',
  route,
  isItsClient: ({ path, headers }) => /^\/api\/[a-z]+$/.test(path) && !!headers['user-agent']?.startsWith('ollama'),
  codec: ollamaCodec,
  embeddings: ollamaEmbeddings,
  // The first is Ollama's own. LangChain and Pydantic AI read the second, and LiteLLM the third.
  variables: (url) => ({ OLLAMA_HOST: url, OLLAMA_BASE_URL: url, OLLAMA_API_BASE: url }),
  recording: { read: readOllama, keyHeader: 'authorization' },
  traits: {
    argumentsAsText: 'never',
    hasKeepAlives: false,
    asksForWaits: false,
    reasoning: {
      sentBy: 'thinking models on Ollama, unless think is false',
      mayCome: ({ raw }) => field(raw?.body, 'think') !== false,
    },
  },
}
