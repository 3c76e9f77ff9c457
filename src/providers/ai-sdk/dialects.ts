// What the servers of Chat Completions refuse of a request that OpenAI would take. The fields in which each wants its
// reasoning back are not here: chat-reasoning.ts learns those from the reply, so they are right behind any gateway too.

export interface Dialect {
  host: string
  /** Names that only this provider gives its models. */
  models?: RegExp
  /** For reasoning whose own field is not known, as in a history that was written by hand. */
  reasoningField: 'reasoning_content' | 'reasoning' | 'content'
  /** The media types that it takes, if not all the common ones. */
  media?: RegExp
  /** It takes a PDF in a `document_url` part, and not in a `file` part. */
  documentUrls?: true
  refusesOutputSchema?: true
  refusesStreamOptions?: true
  /** While it thinks, it refuses a forced tool, and a turn with no `reasoning_content`. */
  thinkingMode?: true
  /** Some of its models refuse a call id that is not nine letters or digits, and a user message after a result. */
  strictHistory?: true
}

const images = /^image/

export const dialects = {
  deepseek: {
    host: 'api.deepseek.com',
    models: /^deepseek-(chat|reasoner|(v4-)?(flash|pro))$/,
    reasoningField: 'reasoning_content',
    media: /^$/,
    refusesOutputSchema: true,
    thinkingMode: true,
  },
  mistral: {
    host: 'mistral.ai',
    models: /^(mis|minis|magis|codes|devs|pix|vox)tral(-(tiny|small|medium|large|\d+b))?-(latest|\d{4})$/,
    reasoningField: 'content',
    documentUrls: true,
    refusesStreamOptions: true,
    strictHistory: true,
  },
  openrouter: { host: 'openrouter.ai', reasoningField: 'reasoning' },
  groq: { host: 'api.groq.com', reasoningField: 'reasoning', media: images },
  cerebras: { host: 'api.cerebras.ai', reasoningField: 'reasoning', media: images },
} satisfies Record<string, Dialect>

/** `openai` is Chat Completions with no dialect. */
export type DialectName = keyof typeof dialects | 'openai'

export const dialectNames = ['openai', ...Object.keys(dialects)] as DialectName[]

export function dialectNamed(name: DialectName): Dialect | undefined {
  return name === 'openai' ? undefined : dialects[name]
}

/** `server` is a host, or the name that a user gave the provider. It decides before the model's name does. */
export function dialectOf(server: string, modelId: string): DialectName {
  const find = (fits: (dialect: Dialect, name: string) => boolean | undefined): DialectName | undefined =>
    Object.entries(dialects).find(([name, dialect]) => fits(dialect, name))?.[0] as DialectName | undefined
  const typed = server.toLowerCase()
  return (
    find(({ host }, name) => typed === name || `.${typed}`.endsWith(`.${host}`)) ??
    find(({ models }) => models?.test(modelId)) ??
    'openai'
  )
}
