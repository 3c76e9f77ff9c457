import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock'
import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk'
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from '@aws-sdk/client-bedrock-runtime'
import { generateText, jsonSchema, streamText } from 'ai'

// Real Bedrock clients behind one face. `ask(results)` sends the conversation so far, with a result for each open call,
// and gives what the client read. `onText` gets each piece of streamed text.

export const model = 'us.anthropic.claude-haiku-4-5-20251001-v1:0'
export const region = 'us-east-1'
export const credentials = { accessKeyId: 'AKIDFORTESTSONLY', secretAccessKey: 'a-secret-for-tests-only' }

const schema = { type: 'object', properties: { path: { type: 'string' } } } as const
const thinking = { type: 'enabled', budget_tokens: 1024 } as const
const joined = (parts, read) => parts.map((part) => read(part) ?? '').join('')

/** The reply that a stream adds up to. `stopReason` is absent if it ended early. */
export async function collected(stream, onText = (_: string) => {}) {
  const [content, args] = [[], []]
  const rest = {}
  for await (const { contentBlockStart: start, contentBlockDelta: piece, messageStop, metadata } of stream) {
    Object.assign(rest, messageStop, metadata)
    if (start) content[start.contentBlockIndex] = start.start
    if (!piece) continue
    const { contentBlockIndex: at, delta } = piece
    if (delta.toolUse) args[at] = (args[at] ?? '') + delta.toolUse.input
    else if (delta.reasoningContent) {
      const before = content[at]?.reasoningContent.reasoningText.text ?? ''
      const { text = '', signature } = delta.reasoningContent
      content[at] = { reasoningContent: { reasoningText: { text: before + text, signature } } }
    } else {
      content[at] = { text: (content[at]?.text ?? '') + delta.text }
      onText(delta.text)
    }
  }
  if ('stopReason' in rest && rest.stopReason === 'tool_use') {
    for (const [at, block] of content.entries()) if (block.toolUse) block.toolUse.input = JSON.parse(args[at] || '{}')
  }
  return { output: { message: { role: 'assistant', content } }, ...rest }
}

function aws({ url, streams, retries, signal, onText }) {
  const client = new BedrockRuntimeClient({ endpoint: url, region, credentials, maxAttempts: retries + 1 })
  const messages = [{ role: 'user', content: [{ text: 'Go.' }] }]
  const toolConfig = { tools: [{ toolSpec: { name: 'read', inputSchema: { json: schema } } }] }
  const input = { modelId: model, messages, toolConfig, additionalModelRequestFields: { thinking } }
  const options = { abortSignal: signal }
  return async (results) => {
    const content = results.map(([{ id }, text]) => ({ toolResult: { toolUseId: id, content: [{ text }] } }))
    if (content.length > 0) messages.push({ role: 'user', content })
    const { output, stopReason, usage } = streams
      ? await collected((await client.send(new ConverseStreamCommand(input), options)).stream, onText)
      : await client.send(new ConverseCommand(input), options)
    messages.push(output.message)
    const blocks = output.message.content
    return {
      text: joined(blocks, (block) => block.text),
      reasoning: joined(blocks, (block) => block.reasoningContent?.reasoningText.text),
      calls: blocks.flatMap(({ toolUse: use }) => (use ? { id: use.toolUseId, name: use.name, args: use.input } : [])),
      stop: stopReason,
      usage: usage && [usage.inputTokens + usage.cacheReadInputTokens, usage.outputTokens, usage.cacheReadInputTokens],
    }
  }
}

function ai({ url, streams, retries, signal, onText, apiKey }) {
  const messages = [{ role: 'user', content: 'Go.' }]
  const options = {
    model: createAmazonBedrock({ baseURL: url, region, apiKey, ...credentials })(model),
    providerOptions: { bedrock: { reasoningConfig: { type: 'enabled', budgetTokens: 1024 } } },
    tools: { read: { inputSchema: jsonSchema(schema) } },
    maxRetries: retries,
    abortSignal: signal,
    messages,
  }
  const stream = async () => {
    const result = streamText({ ...options, onError() {} })
    for await (const part of result.fullStream) {
      if (part.type === 'text-delta') onText(part.text)
      if (part.type === 'error') throw part.error
    }
    return (await result.steps)[0]
  }
  return async (results) => {
    const content = results.map(([{ id, name }, value]) => {
      return { type: 'tool-result', toolCallId: id, toolName: name, output: { type: 'text', value } }
    })
    if (content.length > 0) messages.push({ role: 'tool', content })
    const step = streams ? await stream() : (await generateText(options)).steps[0]
    messages.push(...step.response.messages)
    return {
      text: step.text,
      reasoning: step.reasoningText ?? '',
      calls: step.toolCalls.map(({ toolCallId: id, toolName: name, input: args }) => ({ id, name, args })),
      stop: step.rawFinishReason,
      usage: [step.usage.inputTokens, step.usage.outputTokens, step.usage.inputTokenDetails.cacheReadTokens],
    }
  }
}

function anthropic({ url, streams, retries, signal, onText }) {
  const { accessKeyId: awsAccessKey, secretAccessKey: awsSecretKey } = credentials
  const client = new AnthropicBedrock({
    baseURL: url,
    awsRegion: region,
    awsAccessKey,
    awsSecretKey,
    maxRetries: retries,
  })
  const messages = [{ role: 'user', content: 'Go.' }]
  const body = { model, max_tokens: 2048, messages, thinking, tools: [{ name: 'read', input_schema: schema }] }
  return async (results) => {
    const blocks = results.map(([{ id }, content]) => ({ type: 'tool_result', tool_use_id: id, content }))
    if (blocks.length > 0) messages.push({ role: 'user', content: blocks })
    const { content, stop_reason, usage } = await (streams
      ? client.messages.stream(body, { signal }).on('text', onText).finalMessage()
      : client.messages.create(body, { signal }))
    messages.push({ role: 'assistant', content })
    return {
      text: joined(content, (block) => block.text),
      reasoning: joined(content, (block) => block.thinking),
      calls: content.flatMap(({ id, name, input: args }) => (id ? { id, name, args } : [])),
      stop: stop_reason,
      usage: [usage.input_tokens + usage.cache_read_input_tokens, usage.output_tokens, usage.cache_read_input_tokens],
    }
  }
}

export const clients = Object.entries({ aws, ai, anthropic }).flatMap(([sdk, connect]) =>
  [false, true].map((streams) => ({
    sdk,
    streams,
    protocol: sdk === 'anthropic' ? 'bedrock-anthropic' : 'bedrock',
    connect(url, { retries = 0, signal = undefined, apiKey = undefined, onText = (_: string) => {} } = {}) {
      const ask = connect({ url, streams, retries, signal, onText, apiKey })
      return (results = []) => ask(results)
    },
  })),
)
