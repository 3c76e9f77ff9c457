// What the client of a chat server posts, and what it makes of the answer.

import { createParser } from 'eventsource-parser'
import { parseObject } from '../../../model/fields.ts'
import { OptionError } from './driver.ts'
import { filled } from './site.ts'

export interface ChatClient {
  /** After a crash, it is given the same `id` again. */
  bodyFor(message: { text: string; id: string }): unknown
  /** Gives the answer, or throws what a user would be shown as an error. */
  read(response: Response): Promise<unknown>
}

type Fields = Record<string, unknown>

function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get('content-type') ?? '')
}

async function readEvents(response: Response, onEvent: (data: string, event?: string) => void): Promise<void> {
  const parser = createParser({ onEvent: ({ data, event }) => onEvent(data, event) })
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text)
}

/** A server that says that its answer is not whole has admitted it. What a page makes of that is not its affair. */
function checkEnding(reason: unknown): void {
  if (reason === 'abort' || reason === 'length' || reason === 'error')
    throw new Error(`The answer ends with "${reason}".`)
}

/** For a server that keeps the history. Status 2xx with a whole body is its claim of success, unless that owns up. */
export class OwnBodyClient implements ChatClient {
  readonly #template: object
  readonly #conversation: string

  constructor(template: object, conversation: string) {
    this.#template = template
    this.#conversation = conversation
  }

  bodyFor({ text }: { text: string }): unknown {
    const values = { message: text, conversation: this.#conversation }
    return JSON.parse(JSON.stringify(this.#template), (_, value) =>
      typeof value === 'string' ? filled(value, values) : value,
    )
  }

  async read(response: Response): Promise<string> {
    let answer = ''
    let failure: string | undefined
    let reason: string | undefined
    const take = (data: string, event?: string): void => {
      const { type, error, delta } = parseObject(data) ?? {}
      if (event === 'error' || type === 'error' || type === 'RUN_ERROR' || error) failure ??= data
      // At any depth, since AG-UI has it in metadata. Inside the answer's text, its quotes are escaped.
      reason = [...data.matchAll(/"finish_?reason"\s*:\s*"(\w+)"/gi)].at(-1)?.[1] ?? reason
      answer += typeof delta === 'string' ? delta : ''
    }
    // A stream's answer is in its own form, so only the text of the common one is taken.
    if (isEventStream(response)) await readEvents(response, take)
    else {
      const text = await response.text()
      for (const line of parseObject(text) ? [text] : text.split('\n')) take(line)
      answer ||= text
    }
    if (failure !== undefined) throw new Error(failure)
    checkEnding(reason)
    return answer
  }
}

interface Message {
  id: string
  role: 'user' | 'assistant'
  parts: Fields[]
  metadata?: unknown
}

/** The state of a tool's part after each chunk that concerns it. */
const toolStates: Record<string, string> = {
  'tool-input-start': 'input-streaming',
  'tool-input-available': 'input-available',
  'tool-input-error': 'output-error',
  'tool-approval-request': 'approval-requested',
  'tool-output-available': 'output-available',
  'tool-output-error': 'output-error',
  'tool-output-denied': 'output-denied',
}

function applyToTool({ parts }: Message, chunk: Fields, state: string): void {
  const { type, toolCallId, toolName, dynamic, input, output, errorText, providerExecuted, providerMetadata } = chunk
  const isInput = `${type}`.startsWith('tool-input')
  // A step's part is found by its id, which an earlier step may have used too.
  const from = isInput ? parts.findLastIndex((part) => part.type === 'step-start') + 1 : 0
  let part = parts.slice(from).findLast((other) => other.toolCallId === toolCallId)
  if (!part) {
    if (toolName === undefined) throw new Error(`No tool invocation was found for the call ${toolCallId}.`)
    part = dynamic ? { type: 'dynamic-tool', toolName, toolCallId } : { type: `tool-${toolName}`, toolCallId }
    parts.push(part)
  }
  const changes = {
    ...{ state, input, output, errorText, providerExecuted },
    [isInput ? 'callProviderMetadata' : 'resultProviderMetadata']: providerMetadata,
    approval: chunk.approvalId && { id: chunk.approvalId },
  }
  for (const [key, value] of Object.entries(changes)) if (value !== undefined) part[key] = value
}

/** Holds the history and posts all of it, as the AI SDK's `useChat` does. It keeps a broken answer as far as it came. */
export class UseChatClient implements ChatClient {
  readonly #conversation: string
  readonly #spell: (option: string) => string
  readonly #messages: Message[] = []

  constructor(conversation: string, spell: (option: string) => string) {
    this.#conversation = conversation
    this.#spell = spell
  }

  /** A message that is sent again is regenerated, which drops what had come of its answer. */
  bodyFor({ text, id }: { text: string; id: string }): unknown {
    const messages = this.#messages
    const at = messages.findIndex((message) => message.id === id)
    if (at < 0) messages.push({ id, role: 'user', parts: [{ type: 'text', text }] })
    else messages.length = at + 1
    return { id: this.#conversation, messages, trigger: at < 0 ? 'submit-message' : 'regenerate-message' }
  }

  async read(response: Response): Promise<string> {
    if (!isEventStream(response)) {
      await response.body?.cancel()
      const type = response.headers.get('content-type') ?? 'no content type'
      throw new OptionError(
        `The server answered with ${type}, and not with the AI SDK's UI message stream. Give ${this.#spell('body')} the JSON that it takes, as in '{"id":"{conversation}","text":"{message}"}'.`,
      )
    }
    const message: Message = { id: `answer-${this.#messages.length}`, role: 'assistant', parts: [] }
    const open = new Map<string, Fields>()
    await readEvents(response, (data) => {
      this.#apply(message, parseObject(data) ?? {}, open)
      if (message.parts.some(({ type }) => type !== 'step-start') && !this.#messages.includes(message))
        this.#messages.push(message)
    })
    return message.parts.map((part) => (part.type === 'text' ? part.text : '')).join('')
  }

  #apply(message: Message, chunk: Fields, open: Map<string, Fields>): void {
    const type = `${chunk.type}`
    const [, kind, phase] = /^(text|reasoning)-(start|delta|end)$/.exec(type) ?? []
    const toolState = toolStates[type]
    if (type === 'error') throw new Error(`${chunk.errorText}`)
    if (toolState) applyToTool(message, chunk, toolState)
    else if (kind) {
      const key = `${kind} ${chunk.id}`
      if (phase === 'start') {
        open.set(key, { type: kind, id: kind === 'reasoning' ? chunk.id : undefined, text: '', state: 'streaming' })
        message.parts.push(open.get(key) as Fields)
      }
      const part = open.get(key)
      if (!part) throw new Error(`The stream has a ${type} for a part that never began.`)
      part.text += `${chunk.delta ?? ''}`
      part.providerMetadata = chunk.providerMetadata ?? part.providerMetadata
      if (phase === 'end') part.state = 'done'
    } else if (type === 'start-step') message.parts.push({ type: 'step-start' })
    else if (type === 'reset-step')
      message.parts.length = message.parts.findLastIndex((part) => part.type === 'step-start') + 1
    else if (/^(data-|source-|custom$|(reasoning-)?file$)/.test(type) && !chunk.transient) message.parts.push(chunk)
    if (typeof chunk.messageId === 'string') message.id = chunk.messageId
    if (chunk.messageMetadata) message.metadata = Object.assign({}, message.metadata, chunk.messageMetadata)
    checkEnding(type === 'abort' ? type : chunk.finishReason)
  }
}
