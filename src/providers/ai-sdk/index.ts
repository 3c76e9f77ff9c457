import type { LanguageModelV4, LanguageModelV4StreamPart } from '@ai-sdk/provider'
import { unlessAborted } from '../../model/abort.ts'
import type { Model, ModelEvent, ModelRequest } from '../../model/model.ts'
import { checkOptions, is } from '../../text/options.ts'
import { excerpt } from '../../text/words.ts'
import { callOptionsOf } from './call-options.ts'
import { type DialectName, dialectNames } from './dialects.ts'
import { failure, modelErrorOf } from './errors.ts'
import { Reply } from './reply.ts'
import { targetOf } from './target.ts'

/** A language model of the AI SDK. It is spelled out so that users need not have `@ai-sdk/provider` in reach. */
interface AiSdkModel {
  readonly specificationVersion: 'v4'
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<unknown>
}

interface AiSdkOptions {
  /**
   * Whose server a model of `@ai-sdk/openai-compatible` is on. If left out, the provider's `name` or the model's id
   * tells.
   */
  dialect?: DialectName
}

/** How long a server may keep a finished response open. */
const lingerMs = 1000

function checked(model: unknown): LanguageModelV4 {
  const wanted = `fromAiSdk needs a language model from a provider package, such as openai('gpt-5.5') from @ai-sdk/openai`
  if (typeof model === 'string') {
    throw new TypeError(
      `${wanted}, and got the id "${excerpt(model)}". For the AI Gateway, pass gateway(id) from "ai".`,
    )
  }
  if (typeof model === 'function') throw new TypeError(`${wanted}, and got a function. Call it with a model id.`)
  const { doStream, specificationVersion: version } = (model ?? {}) as Partial<LanguageModelV4>
  if (typeof doStream !== 'function') throw new TypeError(`${wanted}. This value has no doStream method.`)
  if (version !== 'v4') {
    throw new TypeError(
      `fromAiSdk supports version v4 of the AI SDK's model specification, and this model has ${excerpt(String(version))}. ` +
        'Install the release of its provider package that goes with AI SDK 7.',
    )
  }
  return model as LanguageModelV4
}

/** Reads a finished response to its end, so that its connection can be used again. */
async function drain(parts: ReadableStreamDefaultReader<unknown>, connection: AbortController): Promise<void> {
  const timer = setTimeout(() => connection.abort(), lingerMs).unref()
  try {
    while (!(await parts.read()).done);
  } catch {
    // The reply is already whole.
  } finally {
    clearTimeout(timer)
  }
}

async function* attempt(
  model: LanguageModelV4,
  { name, dialect }: AiSdkOptions & { name: string },
  request: ModelRequest,
  signal: AbortSignal | undefined,
): AsyncGenerator<ModelEvent> {
  signal?.throwIfAborted()
  const connection = new AbortController()
  const hangUp = (): void => connection.abort()
  let finished: ReadableStreamDefaultReader<LanguageModelV4StreamPart> | undefined
  signal?.addEventListener('abort', hangUp)
  try {
    const target = await unlessAborted(connection.signal, () => targetOf(model, name, dialect))
    const options = callOptionsOf(request, target)
    const reply = new Reply(target, request.tools ?? [])
    const opened = await unlessAborted(connection.signal, () =>
      model.doStream({ ...options, abortSignal: connection.signal }),
    )
    const parts = opened.stream.getReader()
    connection.signal.addEventListener('abort', () => void parts.cancel().catch(() => {}))
    while (!finished) {
      const { done, value: part } = await unlessAborted(connection.signal, () => parts.read())
      if (done) throw failure(name, 'incomplete')
      const events = reply.read(part)
      if (part.type === 'finish') finished = parts
      for (const event of events) {
        signal?.throwIfAborted()
        yield event
      }
    }
  } catch (error) {
    signal?.throwIfAborted()
    throw modelErrorOf(name, error)
  } finally {
    signal?.removeEventListener('abort', hangUp)
    if (finished) void drain(finished, connection)
    else hangUp()
  }
}

/** A real model behind the Model port. It makes one request for each call of `stream`, and never retries. */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Model & { readonly name: string } {
  const languageModel = checked(model)
  checkOptions('fromAiSdk', options, { dialect: is.oneOf(dialectNames) })
  const name = `${model.provider}:${model.modelId}`
  return { name, stream: (request, call) => attempt(languageModel, { ...options, name }, request, call?.signal) }
}
