import { blocksOf, type Reply } from '../../script/reply.ts'
import type { DialectName } from '../../script/request.ts'
import type { Violation } from '../../script/rule-names.ts'
import type { Codec, ReportedFailure } from '../codec.ts'
import { bareRefusalObjection, namespaceObjection } from '../objections.ts'
import { waivedByOthers } from '../openai-rules.ts'
import { sseComment } from '../sse.ts'
import { type Dialect, SentCalls } from './dialects/dialect.ts'
import { dialects } from './dialects/index.ts'
import { chatEncoder, isCustomCall, wholeChat } from './encode.ts'
import { chatErrors, errorsOf } from './errors.ts'
import type { Precedents } from './history-rules.ts'
import { type ChatRequest, decodeChat, parseChat } from './request.ts'
import { chatRewrites } from './reshape.ts'
import { type ChatContext, chatViolations } from './rules.ts'

function objection(body: ChatRequest, reply: Reply): string | undefined {
  if (body.stream && blocksOf(reply).some((block) => block.type === 'call' && isCustomCall(body, block))) {
    return 'it has no documented stream for a call to a custom tool'
  }
  return bareRefusalObjection(reply) ?? namespaceObjection(reply)
}

function* dialectViolations(
  dialect: Dialect,
  body: ChatRequest,
  context: ChatContext,
  sent: SentCalls,
): Generator<Violation> {
  for (const violation of chatViolations(body, { ...context, waived: waivedByOthers })) {
    yield { ...violation, ...dialect.wording?.[violation.rule] }
  }
  yield* dialect.violations?.(body, sent) ?? []
}

function codecOf(dialect: Dialect | undefined): Codec {
  const errors = dialect ? errorsOf(dialect) : chatErrors
  const precedents: Precedents = { longIds: new Set(), hasEmptyCalls: false }
  const sent = new SentCalls()
  return {
    ...errors,
    rewrites: chatRewrites,
    keepAlive: sseComment,
    read(json, { serial, path }) {
      const parsed = parseChat(json)
      if ('rule' in parsed) return parsed
      const { body } = parsed
      const context = { precedents, path }
      const asked = { body, serial, dialect }
      // Inside a stream, clients know an error only by its field `error`.
      const errorInStream = (failure: ReportedFailure): object => {
        const own = errors.failure(failure, serial, body.model ?? '').body
        return own.error ? own : { error: own }
      }
      return {
        request: decodeChat(body),
        violations: () => (dialect ? dialectViolations(dialect, body, context, sent) : chatViolations(body, context)),
        cannotCarry: (reply) => objection(body, reply),
        issue({ shapes = [], body: blocks }) {
          precedents.hasEmptyCalls ||= shapes.includes('empty-fields')
          const hasReasoning = blocks.some((block) => block.type === 'reasoning' && block.text !== '')
          for (const block of blocks) {
            if (block.type !== 'call') continue
            if (shapes.includes('long-ids')) precedents.longIds.add(block.id)
            if (dialect) sent.note(block.id, hasReasoning)
          }
        },
        whole: (reply, stop) => wholeChat(asked, reply, stop),
        encoder: (reply) => chatEncoder(asked, reply, errorInStream),
      }
    },
  }
}

/** Each dialect is another provider, and so remembers only what it has sent itself. */
export function chatCodec(): Codec {
  const codecs: Partial<Record<DialectName, Codec>> = {}
  const inDialect = (name: DialectName = 'openai'): Codec => {
    codecs[name] ??= codecOf(dialects[name])
    return codecs[name]
  }
  return { ...inDialect(), inDialect, read: (json, envelope) => inDialect(envelope.dialect).read(json, envelope) }
}
