import Anthropic from '@anthropic-ai/sdk'
import { GoogleGenAI } from '@google/genai'
import OpenAI from 'openai'
import { heeding, toolNames } from './loop.ts'

// The official clients, used with care: each gives a whole reply as neutral items, or throws.

const apiKey = 'unused'
const parameters = { type: 'object', properties: {} }
const textItem = (text) => (text ? [{ type: 'text', text }] : [])
const callItem = (name, args) => [{ type: 'call', name, args: typeof args === 'string' ? args : JSON.stringify(args) }]

function demand(ending, ...whole) {
  if (!whole.includes(ending)) throw new Error(`The reply ended with ${ending}.`)
}

/** Neighbours with one role share a message. */
function turns(items, replyRole, field, partOf) {
  const messages = []
  for (const item of items) {
    const role = item.type === 'input' || item.type === 'result' ? 'user' : replyRole
    if (messages.at(-1)?.role !== role) messages.push({ role, [field]: [] })
    messages.at(-1)[field].push(partOf(item))
  }
  return messages
}

export const chatWith = (client, stream) => async (items, signal) => {
  const messages = []
  for (const { type, id, name, args, callId, content, text } of items) {
    if (type === 'input') messages.push({ role: 'user', content })
    else if (type === 'result') messages.push({ role: 'tool', tool_call_id: callId, content })
    else if (messages.at(-1).role !== 'assistant') messages.push({ role: 'assistant', content: text })
    if (type !== 'call') continue
    const last = messages.at(-1)
    last.tool_calls = [...(last.tool_calls ?? []), { id, type: 'function', function: { name, arguments: args } }]
  }
  const tools = toolNames.map((name) => ({ type: 'function', function: { name, parameters } }))
  const { completions } = client.chat
  const body = { model: 'gpt-5', messages, tools }
  const { choices } = await (stream
    ? completions.stream(body, { signal }).finalChatCompletion()
    : completions.create(body, { signal }))
  const [{ message, finish_reason }] = choices
  demand(finish_reason, 'stop', 'tool_calls')
  const calls = (message.tool_calls ?? []).flatMap((call) => callItem(call.function.name, call.function.arguments))
  return [...textItem(message.content), ...calls]
}

const chat = ({ fetch, baseURL }, stream) => chatWith(new OpenAI({ apiKey, baseURL, fetch, logLevel: 'off' }), stream)

function responses({ fetch, baseURL }, stream) {
  const client = new OpenAI({ apiKey, baseURL, fetch, logLevel: 'off' })
  const tools = toolNames.map((name) => ({ type: 'function', name, parameters }))
  return async (items, signal) => {
    const input = items.map(({ type, id, name, args, callId, content, text }) => {
      if (type === 'call') return { type: 'function_call', call_id: id, name, arguments: args }
      if (type === 'result') return { type: 'function_call_output', call_id: callId, output: content }
      return { role: type === 'input' ? 'user' : 'assistant', content: content ?? text }
    })
    const body = { model: 'gpt-5', input, tools, store: false }
    const { status, output } = await (stream
      ? client.responses.stream(body, { signal }).finalResponse()
      : client.responses.create(body, { signal }))
    demand(status, 'completed')
    return output.flatMap((item) =>
      item.name ? callItem(item.name, item.arguments) : textItem(item.type === 'message' && item.content[0]?.text),
    )
  }
}

function anthropic({ fetch, baseURL }, stream) {
  const client = new Anthropic({ apiKey, baseURL, fetch, logLevel: 'off' })
  const tools = toolNames.map((name) => ({ name, input_schema: parameters }))
  return async (items, signal) => {
    const messages = turns(items, 'assistant', 'content', ({ type, id, name, args, callId, content, text }) => {
      if (type === 'call') return { type: 'tool_use', id, name, input: JSON.parse(args) }
      if (type === 'result') return { type: 'tool_result', tool_use_id: callId, content }
      return { type: 'text', text: content ?? text }
    })
    const body = { model: 'claude-haiku-4-5', max_tokens: 2048, messages, tools }
    const { stop_reason, content } = await (stream
      ? client.messages.stream(body, { signal }).finalMessage()
      : client.messages.create(body, { signal }))
    demand(stop_reason, 'end_turn', 'tool_use')
    return content.flatMap((block) => (block.name ? callItem(block.name, block.input) : textItem(block.text)))
  }
}

function gemini({ fetch, baseURL }, stream) {
  const { models } = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: baseURL, fetch } })
  const tools = [{ functionDeclarations: toolNames.map((name) => ({ name })) }]
  return async (items, abortSignal) => {
    // This client ignores a signal that is already aborted.
    abortSignal.throwIfAborted()
    const nameOf = (callId) => items.find(({ id }) => id === callId).name
    const contents = turns(items, 'model', 'parts', ({ type, name, args, callId, content, text }) => {
      if (type === 'call') return { functionCall: { name, args: JSON.parse(args) } }
      if (type === 'result') return { functionResponse: { name: nameOf(callId), response: { output: content } } }
      return { text: content ?? text }
    })
    const body = { model: 'gemini-2.5-flash', contents, config: { tools, abortSignal } }
    const chunks = stream
      ? await Array.fromAsync(await models.generateContentStream(body))
      : [await models.generateContent(body)]
    demand(chunks.at(-1)?.candidates[0].finishReason, 'STOP')
    const parts = chunks.flatMap(({ candidates }) => candidates[0].content.parts ?? [])
    const calls = parts.flatMap(({ functionCall: call }) => (call ? callItem(call.name, call.args) : []))
    return [...textItem(parts.map(({ text, thought }) => (thought ? '' : (text ?? ''))).join('')), ...calls]
  }
}

/** The clients retry an error over HTTP, but not one in a stream. Some sleep through a cancel. */
function careful(ask) {
  return async (items, signal) => {
    const attempt = () => heeding(signal, ask(items, signal))
    return attempt().catch((error) =>
      !error.status && /overloaded/i.test(error.message) && !signal.aborted ? attempt() : Promise.reject(error),
    )
  }
}

export const sdks = Object.entries({ chat, responses, anthropic, gemini }).flatMap(([protocol, connect]) =>
  [true, false].map((stream) => [
    `${protocol}, ${stream ? '' : 'not '}streamed`,
    (world, flaw?) =>
      flaw === 'retries no error in a stream' ? connect(world, stream) : careful(connect(world, stream)),
  ]),
)
