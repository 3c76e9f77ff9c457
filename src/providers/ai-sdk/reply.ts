import type {
  LanguageModelV4FinishReason,
  LanguageModelV4StreamPart,
  LanguageModelV4Usage,
  SharedV4ProviderMetadata,
} from '@ai-sdk/provider'
import { field, textField } from '../../model/fields.ts'
import type { ReplyItem } from '../../model/items.ts'
import type { ModelEvent, StopReason, ToolSpec, Usage } from '../../model/model.ts'
import { ChatReasoning } from './chat-reasoning.ts'
import { failure, modelErrorOf } from './errors.ts'
import type { Target } from './target.ts'

interface Block {
  type: ReplyItem['type']
  id: string
  name: string
  text: string
  metadata: SharedV4ProviderMetadata
  /** A call of a tool that the provider runs itself. */
  hosted?: boolean
}

function stopOf(model: string, { unified, raw }: LanguageModelV4FinishReason): StopReason {
  if (unified === 'interrupted' || (unified === 'other' && !raw)) throw failure(model, 'incomplete')
  if (raw === 'MALFORMED_FUNCTION_CALL')
    throw failure(model, 'malformed', 'The model wrote a call that cannot be read.', { isModelsOutput: true })
  if (raw === 'insufficient_system_resource') throw failure(model, 'overloaded')
  if (unified === 'error' || raw === 'error') throw failure(model, 'server', 'The reply ended with an error.')
  if (unified === 'length' || raw === 'model_length') return 'length'
  if (unified === 'tool-calls') return 'tool_calls'
  // The packages report a refusal as a filter, beside the provider's own reason.
  if (unified === 'content-filter') return /^(stop|refusal|)$/.test(raw ?? '') ? 'refusal' : 'content_filter'
  return unified === 'stop' && raw !== 'pause_turn' ? 'end' : 'other'
}

function usageOf({ inputTokens, outputTokens }: LanguageModelV4Usage): Usage {
  return {
    inputTokens: inputTokens.total ?? 0,
    outputTokens: outputTokens.total ?? 0,
    ...(inputTokens.cacheRead ? { cachedInputTokens: inputTokens.cacheRead } : {}),
    ...(outputTokens.reasoning ? { reasoningTokens: outputTokens.reasoning } : {}),
  }
}

/**
 * Turns the parts of one stream into events. Items wait for a proper finish, because a package
 * closes the blocks of a cut stream as if they were whole.
 */
export class Reply {
  readonly #model: string
  readonly #tools: readonly ToolSpec[]
  readonly #blocks: Block[] = []
  readonly #open = new Map<string, Block>()
  readonly #chatReasoning: ChatReasoning | undefined
  #lastChunk: unknown
  #hitLimit = false

  constructor({ name, compatibleKey }: Target, tools: readonly ToolSpec[]) {
    this.#model = name
    this.#chatReasoning = compatibleKey === undefined ? undefined : new ChatReasoning()
    this.#tools = tools
  }

  /** Throws a ModelError for a part that fails the attempt. */
  read(part: LanguageModelV4StreamPart): ModelEvent[] {
    switch (part.type) {
      case 'text-start':
      case 'reasoning-start':
      case 'text-delta':
      case 'reasoning-delta':
      case 'text-end':
      case 'reasoning-end': {
        const type = part.type.startsWith('text') ? 'text' : 'reasoning'
        const block = this.#block(type, part.id, part.providerMetadata)
        if (part.type.endsWith('end')) this.#open.delete(`${type} ${part.id}`)
        if (!('delta' in part) || part.delta === '') return []
        block.text += part.delta
        return [{ type: `${type}_delta`, text: part.delta }]
      }
      case 'tool-input-start': {
        this.#open.delete(`call ${part.id}`)
        const block = this.#block('call', part.id, part.providerMetadata)
        Object.assign(block, { name: part.toolName, hosted: part.providerExecuted })
        return []
      }
      case 'tool-input-delta': {
        const block = this.#block('call', part.id, part.providerMetadata)
        block.text += part.delta
        if (block.hosted || part.delta === '') return []
        return [{ type: 'call_delta', callId: block.id, name: block.name, text: part.delta }]
      }
      case 'tool-call': {
        const block = this.#block('call', part.toolCallId, part.providerMetadata)
        const unseen = block.text === '' && !part.providerExecuted
        Object.assign(block, { name: part.toolName, text: part.input, hosted: part.providerExecuted })
        this.#open.delete(`call ${block.id}`)
        return unseen ? [{ type: 'call_delta', callId: block.id, name: block.name, text: block.text }] : []
      }
      case 'raw':
        this.#lastChunk = part.rawValue
        this.#chatReasoning?.watch(part.rawValue)
        // OpenRouter labels a call that the limit cut `tool_calls`, and gives the true reason beside it.
        this.#hitLimit ||= /^(length|max_\w*tokens)$/i.test(
          textField(part.rawValue, 'choices', 0, 'native_finish_reason') ?? '',
        )
        return []
      case 'error':
        throw modelErrorOf(this.#model, part.error, {
          chunk: field(this.#lastChunk, 'error') ? this.#lastChunk : undefined,
        })
      case 'finish': {
        const reported = stopOf(this.#model, part.finishReason)
        if (this.#chatReasoning) this.#keep(this.#chatReasoning)
        const items = this.#blocks.flatMap((block) => this.#itemOf(block) ?? [])
        const end: ModelEvent = { type: 'end', stop: this.#hitLimit ? 'length' : reported, usage: usageOf(part.usage) }
        return [...items.map((item): ModelEvent => ({ type: 'item', item })), end]
      }
      default:
        return []
    }
  }

  /** Details may come with no text, or after the reply's text. They go first, where they are sure to be sent back. */
  #keep({ details, metadata }: ChatReasoning): void {
    if (details.length > 0 && this.#blocks[0]?.type !== 'reasoning') {
      this.#blocks.unshift({ type: 'reasoning', id: '', name: '', text: '', metadata: {} })
    }
    Object.assign(this.#blocks.find(({ type }) => type === 'reasoning')?.metadata ?? {}, metadata)
  }

  /** The open block with this id, or a new one. A block's metadata comes in pieces, on any of its parts. */
  #block(type: Block['type'], id: string, metadata: SharedV4ProviderMetadata = {}): Block {
    let block = this.#open.get(`${type} ${id}`)
    if (!block) {
      block = { type, id, name: '', text: '', metadata: {} }
      this.#open.set(`${type} ${id}`, block)
      this.#blocks.push(block)
    }
    for (const [provider, values] of Object.entries(metadata)) {
      const given = Object.entries(values ?? {}).filter(([, value]) => value != null)
      if (given.length > 0) block.metadata[provider] = { ...block.metadata[provider], ...Object.fromEntries(given) }
    }
    return block
  }

  #itemOf({ type, id, name, text, metadata, hosted }: Block): ReplyItem | undefined {
    const hasData = Object.keys(metadata).length > 0
    if (hosted || (type !== 'call' && text === '' && !hasData)) return undefined
    // Even with no data, the tag keeps reasoning from other models, and marks a call and its id as this one's own.
    const tagged = hasData || type !== 'text'
    const tag = tagged ? { opaque: { issuer: this.#model, data: metadata } } : {}
    if (type !== 'call') return { type, text, ...tag }
    const namespace =
      textField(metadata.openai ?? metadata.azure, 'namespace') ??
      this.#tools.find((tool) => tool.name === name)?.namespace
    return { type, id, name, ...(namespace ? { namespace } : {}), args: text, ...tag }
  }
}
