import { blocksOf, type Reply } from '../../script/reply.ts'
import { interruptedCalls } from '../chat/dialects/deepseek.ts'
import type { Codec, Stop } from '../codec.ts'
import { idOf } from '../ids.ts'
import { bareRefusalObjection } from '../objections.ts'
import { type OpenAiError, openAiErrors } from '../openai.ts'
import { waivedByOthers } from '../openai-rules.ts'
import { sseComment } from '../sse.ts'
import { responsesEncoder } from './encode.ts'
import { endedResponse, outputOf, startedResponse, toolsNamed } from './output.ts'
import { decodeResponses, type OfferedTool, offeredTools, parseResponses } from './request.ts'
import { responsesRewrites } from './reshape.ts'
import { responsesViolations } from './rules.ts'
import { ServerState } from './state.ts'
import { serveStored } from './stored-routes.ts'

const errors = openAiErrors(() => ({
  rule: 'context-window',
  param: 'input',
  code: 'context_length_exceeded',
  message: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
}))

function objection(reply: Reply, tools: readonly OfferedTool[]): string | undefined {
  for (const block of blocksOf(reply)) {
    const namespaces = new Set(toolsNamed(block, tools).map(({ namespace }) => namespace))
    if (namespaces.size < 2) continue
    return `the tool is offered in ${[...namespaces].join(' and ')}, so the call needs a "namespace"`
  }
  return bareRefusalObjection(reply)
}

export function responsesCodec(): Codec {
  const state = new ServerState()
  const codec: Codec = {
    ...errors,
    rewrites: responsesRewrites,
    keepAlive: sseComment,
    storedBytes: () => state.bytes,
    forget: (serial) => state.expire(idOf('resp_', serial)),
    serve: (request) => serveStored(request, state, (json) => codec.read(json, request.envelope)),
    read(json, { serial, dialect }) {
      const parsed = parseResponses(json)
      if ('rule' in parsed) return parsed
      const { body } = parsed
      const thread = state.threadOf(body)
      const tools = offeredTools(body, thread.held.concat(thread.input))
      const started = (): object => startedResponse(json as Record<string, unknown>, serial)
      const whole = (reply: Reply, stop: Stop): object =>
        endedResponse(started(), outputOf(reply, serial, tools), reply.usage, stop)
      return {
        request: decodeResponses(body, thread, tools),
        savedTokens: thread.savedTokens,
        *violations() {
          const waived = dialect && dialect !== 'openai' ? waivedByOthers : undefined
          yield* responsesViolations(body, { thread, state, tools, waived })
          if (dialect === 'deepseek') yield* interruptedCalls(body.input)
        },
        cannotCarry: (reply) => objection(reply, tools),
        issue: (reply) => state.issue(body, outputOf(reply, serial, tools), idOf('resp_', serial)),
        store: (reply, stop) => state.store(body, idOf('resp_', serial), () => whole(reply, stop)),
        whole,
        encoder: (reply) =>
          responsesEncoder(
            {
              started: started(),
              output: outputOf(reply, serial, tools),
              pads: body.stream_options?.include_obfuscation !== false,
            },
            reply,
            (failure) => errors.failure(failure, serial, body.model ?? '').body.error as OpenAiError,
          ),
      }
    },
  }
  return codec
}
