import type { JsonSchema } from '../../model/model.ts'
import { checkOptions, is } from '../../text/options.ts'
import { type Research, research } from './loop.ts'
import { planOf, planSchemas, type ResearchOptions } from './options.ts'

/** The shape of the runtime's tools. */
interface ResearchTool {
  description: string
  input: JsonSchema & { '~standard'?: never }
  idempotent: true
  execute(
    args: { question: string },
    call: { signal?: AbortSignal },
  ): Promise<Pick<Research, 'evidence' | 'stop' | 'answer' | 'citations'>>
}

const stockDescription =
  'Answers a question from the document collection, with citations. It tries several searches by itself, so do not ' +
  'ask the same question again. Unless "evidence" is "sufficient", say that the documents do not settle the question.'

/** `research` as a tool that takes `{ question }`. It only reads, so an interrupted call is simply repeated. */
export function researchTool(
  given: Omit<ResearchOptions, 'question' | 'signal'> & { description?: string },
): ResearchTool {
  checkOptions('researchTool', given, { ...planSchemas, description: is.string })
  const { description = stockDescription, ...options } = given
  planOf(options)
  return {
    description,
    input: {
      type: 'object',
      properties: { question: { type: 'string', description: 'A whole question that stands on its own.' } },
      required: ['question'],
      additionalProperties: false,
    },
    idempotent: true,
    async execute({ question }, { signal }) {
      const { evidence, stop, answer, citations } = await research({ ...options, question, signal })
      signal?.throwIfAborted()
      return { evidence, stop, answer, citations }
    },
  }
}
