import type { LanguageModelV4 } from '@ai-sdk/provider'
import { type Dialect, type DialectName, dialectNamed, dialectOf } from './dialects.ts'

/** What a model can be sent, as far as its names tell. An unknown one gets what every provider takes. */
export interface Target {
  name: string
  /** Set for the Responses protocol, to the key under which its package reads a part's options. */
  responsesKey: 'openai' | 'azure' | undefined
  /** Set for a model of @ai-sdk/openai-compatible, to the key of the options that it adds to the body. */
  compatibleKey: string | undefined
  dialect: Dialect | undefined
  isClaude: boolean
  takesLateSystem: boolean
  takesMediaInResults: boolean
  /** False where the package would ask for JSON and leave out the schema. */
  sendsOutputSchema: boolean
  reads(mediaType: string): boolean
  fetches(mediaType: string, url: string): boolean
}

/** A bare `image` is one whose format the provider package tells from its bytes. */
const commonMedia = /^(image(\/(png|jpeg|gif|webp))?|application\/pdf)$/

export async function targetOf(model: LanguageModelV4, name: string, chosen?: DialectName): Promise<Target> {
  const { provider, modelId } = model
  const responses = provider.endsWith('.responses')
  const gemini = /gemini/i.test(modelId)
  // Only that package's models have this property. The other packages know their own provider's ways.
  const { supportsStructuredOutputs } = model as { supportsStructuredOutputs?: boolean }
  const compatibleKey = supportsStructuredOutputs === undefined ? undefined : provider.split('.')[0]?.trim()
  const dialect = compatibleKey === undefined ? undefined : dialectNamed(chosen ?? dialectOf(compatibleKey, modelId))
  const urlPatterns = Object.entries((await model.supportedUrls) ?? {})
  return {
    name,
    responsesKey: responses ? (provider.includes('azure') ? 'azure' : 'openai') : undefined,
    compatibleKey,
    dialect,
    isClaude: /claude/i.test(modelId),
    takesLateSystem: /^(openai|azure)\./.test(provider),
    takesMediaInResults: responses || /\.messages$|^google\./.test(provider),
    sendsOutputSchema: supportsStructuredOutputs !== false && !dialect?.refusesOutputSchema,
    reads: (mediaType) =>
      (commonMedia.test(mediaType) && (dialect?.media?.test(mediaType) ?? true)) ||
      (gemini && /^(audio\/|video\/|image\/hei[cf]$)/.test(mediaType)) ||
      (modelId.includes('audio') && /^audio\/(wav|mp3|mpeg)$/.test(mediaType)),
    fetches: (mediaType, url) =>
      (mediaType.startsWith('image/') && /^https?:/i.test(url)) ||
      urlPatterns.some(
        ([types, patterns]) =>
          mediaType.startsWith(types.replace(/^\*\/\*$|\*$/, '')) &&
          patterns.some((each) => each.test(url.toLowerCase())),
      ),
  }
}
