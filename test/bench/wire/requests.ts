import { mockProvider } from 'tableread'
import { onTestFinished } from 'vitest'

// Request bodies written by hand, in each protocol's own terms.

export const wires = {
  chat: {
    path: () => '/v1/chat/completions',
    body: (messages, more) => ({ model: 'gpt-5', messages, ...more }),
    user: (content) => ({ role: 'user', content }),
    calls: (...ids) => [
      {
        role: 'assistant',
        tool_calls: ids.map((id) => ({ id, type: 'function', function: { name: 'read', arguments: '{}' } })),
      },
    ],
    results: (...ids) => ids.map((id) => ({ role: 'tool', tool_call_id: id, content: `of ${id}` })),
    tool: (name, parameters, strict) => ({ type: 'function', function: { name, parameters, strict } }),
  },
  responses: {
    path: () => '/v1/responses',
    body: (input, more) => ({ model: 'gpt-5', input, ...more }),
    user: (content) => ({ role: 'user', content }),
    calls: (...ids) => ids.map((id) => ({ type: 'function_call', call_id: id, name: 'read', arguments: '{}' })),
    results: (...ids) => ids.map((id) => ({ type: 'function_call_output', call_id: id, output: `of ${id}` })),
    tool: (name, parameters, strict) => ({ type: 'function', name, parameters, strict }),
  },
  anthropic: {
    path: () => '/v1/messages',
    body: (messages, more) => ({ model: 'claude-haiku-4-5', max_tokens: 2048, messages, ...more }),
    user: (content) => ({ role: 'user', content }),
    calls: (...ids) => [
      { role: 'assistant', content: ids.map((id) => ({ type: 'tool_use', id, name: 'read', input: {} })) },
    ],
    results: (...ids) => [
      { role: 'user', content: ids.map((id) => ({ type: 'tool_result', tool_use_id: id, content: `of ${id}` })) },
    ],
    tool: (name, schema, strict) => ({ name, input_schema: schema, strict }),
  },
  gemini: {
    path: ({ model = 'gemini-2.5-pro', stream }) =>
      `/v1beta/models/${model}:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`,
    body: (contents, more) => ({ contents, ...more }),
    /** What the path says is not in the body. */
    sent: ({ model: _, stream: __, ...body }) => body,
    user: (text) => ({ role: 'user', parts: [{ text }] }),
    calls: (...ids) => [{ role: 'model', parts: ids.map((id) => ({ functionCall: { id, name: 'read', args: {} } })) }],
    results: (...ids) => [
      {
        role: 'user',
        parts: ids.map((id) => ({ functionResponse: { id, name: 'read', response: { output: `of ${id}` } } })),
      },
    ],
    tool: (name, parameters) => ({ functionDeclarations: [{ name, parameters }] }),
  },
}

export const protocols = Object.keys(wires)

/** A request that opens with a user's message, and goes on with `history`. */
export function requestOf(protocol, history = [], more = {}) {
  const wire = wires[protocol]
  return wire.body([wire.user('Go.'), ...history], more)
}

/** A mock with ways to reach it, through `provider.fetch` or a socket. */
export async function serve(script, front = 'fetch') {
  const provider = mockProvider(script)
  onTestFinished(provider.close)
  const url = front === 'http' ? await provider.listen() : 'http://mock.invalid'
  const send = (path, init) => (front === 'http' ? fetch : provider.fetch)(url + path, init)
  const post = (protocol, body = requestOf(protocol), headers = {}) =>
    send(wires[protocol].path(body), {
      method: 'POST',
      headers,
      body: JSON.stringify(wires[protocol].sent?.(body) ?? body),
    })
  return { provider, url, send, post }
}
