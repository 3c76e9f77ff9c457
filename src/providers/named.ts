import type { Model } from '../model/model.ts'
import { didYouMean, excerpt } from '../text/words.ts'
import { type DialectName, dialectNamed, dialectOf } from './ai-sdk/dialects.ts'
import { fromAiSdk } from './ai-sdk/index.ts'

/** A model's name, address, key or package is missing or wrong. No request was made. */
export class ModelSetupError extends Error {
  override readonly name = 'ModelSetupError'
}

export interface NamedModelOptions {
  /** By default the provider's `urlVariable`, and then its own address. */
  baseURL?: string
  /** By default the first of the provider's `keyVariables` that is set, but only for the provider's own host. */
  apiKey?: string
  fetch?: typeof fetch
  /** For a compatible server behind a proxy. By default its host or the model's name tells. */
  dialect?: DialectName
}

interface Connection {
  baseURL: string
  apiKey: string
  fetch: typeof fetch
}

export interface Provider {
  protocol: string
  defaultURL: string | undefined
  /** The keys in `keyVariables` go, unasked, only to this host and those under it. */
  keyHost: string
  urlVariable: string
  /** For a protocol whose official SDKs add this to a base URL themselves. */
  versionPath?: string
  keyVariables: readonly string[]
  package: string
  /** The package's major version that goes with AI SDK 7. */
  major: number
  load(modelId: string, connection: Connection, dialect: DialectName): Promise<Parameters<typeof fromAiSdk>[0]>
}

export const providers = {
  openai: {
    protocol: 'Responses',
    defaultURL: 'https://api.openai.com/v1',
    keyHost: 'api.openai.com',
    urlVariable: 'OPENAI_BASE_URL',
    keyVariables: ['OPENAI_API_KEY'],
    package: '@ai-sdk/openai',
    major: 4,
    load: async (id, connection) => (await import('@ai-sdk/openai')).createOpenAI(connection).responses(id),
  },
  compatible: {
    protocol: 'Chat Completions',
    defaultURL: undefined,
    keyHost: 'api.openai.com',
    urlVariable: 'OPENAI_BASE_URL',
    keyVariables: ['OPENAI_API_KEY'],
    package: '@ai-sdk/openai-compatible',
    major: 3,
    load: async (id, connection, dialect) =>
      (await import('@ai-sdk/openai-compatible'))
        .createOpenAICompatible({
          ...connection,
          name: 'compatible',
          includeUsage: !dialectNamed(dialect)?.refusesStreamOptions,
          supportsStructuredOutputs: true,
        })
        .chatModel(id),
  },
  anthropic: {
    protocol: 'Messages',
    defaultURL: 'https://api.anthropic.com/v1',
    keyHost: 'api.anthropic.com',
    urlVariable: 'ANTHROPIC_BASE_URL',
    versionPath: '/v1',
    keyVariables: ['ANTHROPIC_API_KEY'],
    package: '@ai-sdk/anthropic',
    major: 4,
    load: async (id, connection) => (await import('@ai-sdk/anthropic')).createAnthropic(connection)(id),
  },
  google: {
    protocol: 'Gemini',
    defaultURL: 'https://generativelanguage.googleapis.com/v1beta',
    keyHost: 'generativelanguage.googleapis.com',
    urlVariable: 'GOOGLE_GEMINI_BASE_URL',
    versionPath: '/v1beta',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    package: '@ai-sdk/google',
    major: 4,
    load: async (id, connection) => (await import('@ai-sdk/google')).createGoogleGenerativeAI(connection)(id),
  },
} satisfies Record<string, Provider>

export type ProviderName = keyof typeof providers
const providerNames = Object.keys(providers) as ProviderName[]

/** Where a named model is, and the key to it. */
export interface Address {
  provider: ProviderName
  modelId: string
  baseURL: string
  dialect: DialectName
  /** Absent for a server of the user's own that was given no key. */
  apiKey: string | undefined
  /** The variable that held the key, unless it was passed in. */
  keyVariable: string | undefined
  /** The provider's variable that is set, but was not used because the server is not the provider's. */
  withheld: string | undefined
}

const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined

function parseName(name: string): Pick<Address, 'provider' | 'modelId'> {
  const [typed = '', ...rest] = name.split(':')
  const provider = providerNames.find((known) => known === typed.trim().toLowerCase())
  const modelId = rest.join(':').trim()
  if (provider && modelId) return { provider, modelId }
  const guess = provider || !modelId ? '' : didYouMean(typed, providerNames)
  throw new ModelSetupError(
    `The model "${excerpt(name)}" is not PROVIDER:NAME, such as openai:gpt-5.5.${guess} ` +
      'The providers are openai, anthropic, google, and compatible for any Chat Completions server.',
  )
}

/** Its errors never quote the URL, which may hold a secret. */
function baseURLOf({ defaultURL, urlVariable, versionPath }: Provider, given: string | undefined): string {
  const example = 'such as http://127.0.0.1:8080/v1'
  const typed = given ?? variable(urlVariable) ?? defaultURL
  if (typed === undefined) {
    throw new ModelSetupError(
      `A compatible server needs a base URL, ${example}. Give --base-url or set ${urlVariable}.`,
    )
  }
  const source = given === undefined ? urlVariable : 'The base URL'
  const url = URL.parse(typed)
  if (!url || !/^https?:$/.test(url.protocol)) throw new ModelSetupError(`${source} is not an HTTP URL, ${example}.`)
  if (url.username || url.password || url.search || url.hash) {
    throw new ModelSetupError(`${source} may have no user name, password, query or fragment.`)
  }
  const base = url.origin + url.pathname.replace(/\/+$/, '')
  return versionPath && !/\/v\d\w*(\/|$)/.test(url.pathname) ? base + versionPath : base
}

/** A variable such as OPENAI_BASE_URL does not ask for the key: the two are often set apart, for different servers. */
export function addressOf(name: string, options: NamedModelOptions = {}): Address {
  const { provider, modelId } = parseName(name)
  const { keyHost, keyVariables }: Provider = providers[provider]
  const baseURL = baseURLOf(providers[provider], options.baseURL)
  const { protocol, host, hostname } = new URL(baseURL)
  const isProvidersOwn = protocol === 'https:' && `.${host}`.endsWith(`.${keyHost}`)
  const usual = options.apiKey === undefined ? keyVariables.find(variable) : undefined
  const [keyVariable, withheld] = isProvidersOwn ? [usual, undefined] : [undefined, usual]
  const apiKey = keyVariable ? variable(keyVariable) : options.apiKey?.trim() || undefined
  if (!apiKey && isProvidersOwn) throw new ModelSetupError(`${provider} needs a key. Set ${keyVariables[0]}.`)
  const dialect = options.dialect ?? dialectOf(hostname, modelId)
  return { provider, modelId, baseURL, dialect, apiKey, keyVariable, withheld }
}

/** What to do about a server that refused the key. `option` is the one that names a key's variable. */
export function keyFix({ apiKey, keyVariable, withheld }: Address, option = '--key-env'): string {
  if (apiKey) {
    return `Check that ${keyVariable ?? `the variable of ${option}`} holds a key for this server, with access to this model.`
  }
  const why = withheld ? `, because ${withheld} goes only to its own provider unless you ask for it` : ''
  return `No key was sent${why}. Name the variable that holds this server's key with ${option}.`
}

/** The real model that `PROVIDER:NAME` names. It fails with a `ModelSetupError`, and makes no request. */
export async function namedModel(name: string, options: NamedModelOptions = {}): Promise<Model> {
  const { provider, modelId, baseURL, dialect, apiKey = 'none' } = addressOf(name, options)
  const { load, package: needed, major }: Provider = providers[provider]
  const install = `npm install --save-dev ${needed}@${major}`
  // A redirect would carry the key to an address that the user did not name.
  const send: typeof fetch = (url, init) => (options.fetch ?? fetch)(url, { ...init, redirect: 'manual' })
  const model = await load(modelId, { baseURL, apiKey, fetch: send }, dialect).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error
    throw new ModelSetupError(`${provider} models need the package ${needed}. Install it beside tableread: ${install}`)
  })
  if (model.specificationVersion !== 'v4') {
    throw new ModelSetupError(`The installed ${needed} does not go with AI SDK 7. Install one that does: ${install}`)
  }
  return fromAiSdk(model, { dialect })
}
