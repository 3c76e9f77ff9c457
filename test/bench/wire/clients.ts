import { createAnthropic } from '@ai-sdk/anthropic'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { createOpenAI } from '@ai-sdk/openai'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import Anthropic from '@anthropic-ai/sdk'
import { GoogleGenAI } from '@google/genai'
import { generateText, jsonSchema, streamText } from 'ai'
import OpenAI from 'openai'
import { mockProvider } from 'tableread'
import { onTestFinished } from 'vitest'

// Real clients behind one face. `ask(results)` sends the conversation so far, with a result for each open call,
// and gives what the client read. `onText` gets each piece of streamed text.

const apiKey = 'a-key-for-tests-only'
const parameters = { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] }
const joined = (parts, field) => parts.map((part) => part[field] ?? '').join('')

function chat({ url, fetch, retries, signal, onText }, mode) {
  const { completions } = new OpenAI({ apiKey, baseURL: `${url}/v1`, fetch, maxRetries: retries }).chat
  const messages = [{ role: 'user', content: 'Go.' }]
  const body = { model: 'gpt-5', messages, tools: [{ type: 'function', function: { name: 'read', parameters } }] }
  const streamed = { ...body, stream: true, stream_options: { include_usage: true } }
  const modes = {
    plain: () => completions.create(body, { signal }),
    helper: () => completions.stream(streamed, { signal }).on('content', onText).finalChatCompletion(),
    async raw() {
      const chunks = []
      for await (const chunk of await completions.create(streamed, { signal })) {
        chunks.push(chunk)
        onText(chunk.choices[0]?.delta.content ?? '')
      }
      const choices = chunks.flatMap((chunk) => chunk.choices)
      const deltas = choices.map(({ delta }) => delta)
      const calls = []
      for (const { index, ...piece } of deltas.flatMap((delta) => delta.tool_calls ?? [])) {
        if (calls[index]) calls[index].function.arguments += piece.function.arguments
        else calls[index] = piece
      }
      const texts = ['content', 'refusal', 'reasoning_content'].map((field) => [field, joined(deltas, field)])
      const message = { role: 'assistant', ...Object.fromEntries(texts), tool_calls: calls.length ? calls : undefined }
      return { choices: [{ message, finish_reason: choices.at(-1)?.finish_reason }], usage: chunks.at(-1)?.usage }
    },
  }
  return async (results) => {
    messages.push(...results.map(([{ id }, content]) => ({ role: 'tool', tool_call_id: id, content })))
    const { choices, usage } = await modes[mode]()
    const [{ message, finish_reason }] = choices
    messages.push(message)
    return {
      text: message.content ?? '',
      reasoning: message.reasoning_content ?? '',
      refusal: message.refusal ?? '',
      calls: (message.tool_calls ?? []).map(({ id, function: { name, arguments: args } }) => ({ id, name, args })),
      stop: finish_reason ?? undefined,
      usage: usage && [
        usage.prompt_tokens,
        usage.completion_tokens,
        usage.prompt_tokens_details.cached_tokens,
        usage.completion_tokens_details.reasoning_tokens,
      ],
    }
  }
}

function responses({ url, fetch, retries, signal, onText }, mode) {
  const client = new OpenAI({ apiKey, baseURL: `${url}/v1`, fetch, maxRetries: retries })
  const input = [{ role: 'user', content: 'Go.' }]
  const body = { model: 'gpt-5', input, store: false, tools: [{ type: 'function', name: 'read', parameters }] }
  const modes = {
    plain: () => client.responses.create(body, { signal }),
    helper: () =>
      client.responses
        .stream(body, { signal })
        .on('response.output_text.delta', ({ delta }) => onText(delta))
        .finalResponse(),
    async raw() {
      const output = []
      let response = {}
      for await (const event of await client.responses.create({ ...body, stream: true }, { signal })) {
        if (event.type === 'response.output_text.delta') onText(event.delta)
        if (event.type === 'response.output_item.done') output.push(event.item)
        response = event.response ?? response
      }
      return { ...response, output }
    },
  }
  return async (results) => {
    input.push(...results.map(([{ id }, output]) => ({ type: 'function_call_output', call_id: id, output })))
    const { output, status, incomplete_details: incomplete, usage } = await modes[mode]()
    input.push(...output)
    const all = (field) => output.flatMap((item) => item[field] ?? [])
    return {
      text: joined(all('content'), 'text'),
      reasoning: joined(all('summary'), 'text'),
      refusal: joined(all('content'), 'refusal'),
      calls: output.flatMap(({ call_id: id, name, arguments: args }) => (id ? { id, name, args } : [])),
      stop: incomplete?.reason ?? (status === 'in_progress' ? undefined : status),
      usage: usage && [
        usage.input_tokens,
        usage.output_tokens,
        usage.input_tokens_details.cached_tokens,
        usage.output_tokens_details.reasoning_tokens,
      ],
    }
  }
}

function anthropic({ url, fetch, retries, signal, onText }, mode) {
  const client = new Anthropic({ apiKey, baseURL: url, fetch, maxRetries: retries })
  const messages = [{ role: 'user', content: 'Go.' }]
  const thinking = { type: 'enabled', budget_tokens: 1024 }
  const tools = [{ name: 'read', input_schema: parameters }]
  const body = { model: 'claude-haiku-4-5', max_tokens: 2048, messages, thinking, tools }
  const modes = {
    plain: () => client.messages.create(body, { signal }),
    helper: () => client.messages.stream(body, { signal }).on('text', onText).finalMessage(),
    async raw() {
      const message = { content: [], args: [] }
      for await (const event of await client.messages.create({ ...body, stream: true }, { signal })) {
        const { type, index, delta } = event
        if (type === 'content_block_start') message.content[index] = event.content_block
        if (type === 'message_delta') Object.assign(message, delta, { usage: event.usage })
        if (type !== 'content_block_delta') continue
        onText(delta.text ?? '')
        const [field] = Object.keys(delta).filter((key) => key !== 'type')
        if (field === 'partial_json') message.args[index] = (message.args[index] ?? '') + delta[field]
        else message.content[index][field] += delta[field]
      }
      return message
    },
  }
  return async (results) => {
    const blocks = results.map(([{ id }, content]) => ({ type: 'tool_result', tool_use_id: id, content }))
    if (blocks.length > 0) messages.push({ role: 'user', content: blocks })
    const { content, args, stop_reason: stop, usage } = await modes[mode]()
    messages.push({ role: 'assistant', content })
    return {
      text: joined(content, 'text'),
      reasoning: joined(content, 'thinking'),
      calls: content.flatMap(({ id, name, input }, at) =>
        id ? { id, name, args: args?.[at] || JSON.stringify(input) } : [],
      ),
      stop,
      usage: usage && [
        usage.input_tokens + usage.cache_read_input_tokens,
        usage.output_tokens,
        usage.cache_read_input_tokens,
        usage.output_tokens_details?.thinking_tokens,
      ],
    }
  }
}

function gemini({ url, fetch, retries, signal, onText }, mode, options) {
  const retryOptions = retries ? { attempts: retries + 1, initialDelay: 0.001 } : undefined
  const client = new GoogleGenAI({
    apiKey,
    vertexai: false,
    ...options,
    httpOptions: { baseUrl: url, fetch, retryOptions },
  })
  const model = 'gemini-3-flash-preview'
  const config = { abortSignal: signal, tools: [{ functionDeclarations: [{ name: 'read', parameters }] }] }
  const contents = []
  const session = client.chats.create({ model, config })
  const modes = {
    plain: async () => [await client.models.generateContent({ model, contents, config })],
    raw: () => client.models.generateContentStream({ model, contents, config }),
    helper: (message) => session.sendMessageStream({ message }),
  }
  return async (results) => {
    const answers = results.map(([{ name }, output]) => ({ functionResponse: { name, response: { output } } }))
    const message = answers.length > 0 ? answers : [{ text: 'Go.' }]
    contents.push({ role: 'user', parts: message })
    const parts = []
    let last = null
    for await (last of await modes[mode](message)) {
      const fresh = last.candidates[0].content.parts ?? []
      parts.push(...fresh)
      if (mode !== 'plain')
        onText(
          joined(
            fresh.filter((part) => !part.thought),
            'text',
          ),
        )
    }
    contents.push({ role: 'model', parts })
    const usage = last?.usageMetadata
    return {
      text: joined(
        parts.filter((part) => !part.thought),
        'text',
      ),
      reasoning: joined(
        parts.filter((part) => part.thought),
        'text',
      ),
      calls: parts.flatMap(({ functionCall: call }) => (call ? { ...call, args: JSON.stringify(call.args) } : [])),
      stop: last?.candidates[0].finishReason,
      usage: usage && [
        usage.promptTokenCount,
        usage.candidatesTokenCount + usage.thoughtsTokenCount,
        usage.cachedContentTokenCount,
        usage.thoughtsTokenCount,
      ],
    }
  }
}

const aiModels = {
  chat: (url, fetch) => createOpenAICompatible({ name: 'mock', apiKey, baseURL: url, fetch, includeUsage: true })('m'),
  responses: (url, fetch) => createOpenAI({ apiKey, baseURL: url, fetch })('gpt-5'),
  anthropic: (url, fetch) => createAnthropic({ apiKey, baseURL: url, fetch })('claude-haiku-4-5'),
  gemini: (url, fetch) => createGoogleGenerativeAI({ apiKey, baseURL: url, fetch })('gemini-3-flash-preview'),
  openAiChat: (url, fetch) => createOpenAI({ apiKey, baseURL: url, fetch }).chat('gpt-5'),
}

function ai({ url, fetch, retries, signal, onText }, mode, modelOf) {
  const messages = [{ role: 'user', content: 'Go.' }]
  const tools = { read: { inputSchema: jsonSchema(parameters) } }
  const options = { model: modelOf(url, fetch), messages, tools, maxRetries: retries, abortSignal: signal }
  const stream = async () => {
    const result = streamText({ ...options, onError() {} })
    for await (const part of result.fullStream) {
      if (part.type === 'text-delta') await onText(part.text)
      if (part.type === 'error') throw part.error
    }
    return (await result.steps)[0]
  }
  return async (results) => {
    const content = results.map(([{ id, name }, value]) => {
      return { type: 'tool-result', toolCallId: id, toolName: name, output: { type: 'text', value } }
    })
    if (content.length > 0) messages.push({ role: 'tool', content })
    const step = mode === 'plain' ? (await generateText(options)).steps[0] : await stream()
    messages.push(...step.response.messages)
    const { inputTokens, outputTokens, inputTokenDetails, outputTokenDetails } = step.usage
    return {
      text: step.text,
      reasoning: step.reasoningText ?? '',
      calls: step.toolCalls.map(({ toolCallId: id, toolName: name, input }) => ({
        id,
        name,
        args: JSON.stringify(input),
      })),
      stop: step.finishReason,
      usage: [inputTokens, outputTokens, inputTokenDetails.cacheReadTokens, outputTokenDetails.reasoningTokens],
    }
  }
}

const official = (protocol, connect, label = protocol, options = {}) =>
  ['plain', 'raw', 'helper'].map((mode) => ({ sdk: protocol, protocol, mode, label, connect, options }))

const kinds = [
  ...official('chat', chat),
  ...official('responses', responses),
  ...official('anthropic', anthropic),
  ...official('gemini', gemini),
  ...official('gemini', gemini, 'gemini v1', { apiVersion: 'v1' }).slice(0, 2),
  ...official('gemini', gemini, 'vertex', { vertexai: true }).slice(0, 2),
  ...Object.entries(aiModels).flatMap(([name, options]) =>
    ['plain', 'helper'].map((mode) => {
      const protocol = name === 'openAiChat' ? 'chat' : name
      return { sdk: 'ai', protocol, mode, label: `ai ${name}`, connect: ai, options }
    }),
  ),
]

/** Every client, in every mode, over `provider.fetch` and over a socket. */
export const clients = kinds.flatMap((kind) =>
  ['fetch', 'http'].map((front) => ({
    ...kind,
    front,
    name: `${kind.label} ${kind.mode} over ${front}`,
    streams: kind.mode !== 'plain',
    async play(script, { retries = 0, signal, onText = () => {} } = {}) {
      const provider = mockProvider(script)
      onTestFinished(provider.close)
      const way =
        front === 'http' ? { url: await provider.listen() } : { url: 'http://mock.invalid', fetch: provider.fetch }
      const seen = { text: '' }
      const note = (text) => {
        seen.text += text
        return text && onText(text)
      }
      const ask = kind.connect({ ...way, retries, signal, onText: note }, kind.mode, kind.options)
      return { provider, seen, ask: (results = []) => ask(results) }
    },
  })),
)

export const named = (some) => some.map((client) => [client.name, client])
