import { ModelError } from '../model/errors.ts'
import type { Model } from '../model/model.ts'
import { Masker } from '../secrets/masker.ts'
import { checkOptions } from '../text/options.ts'
import { didYouMean, excerpt, messageOf } from '../text/words.ts'
import { checkModel } from './ask.ts'

export const roles = ['judge', 'followUp', 'report'] as const
type Role = (typeof roles)[number]

export type RoleModels = Record<Role, Model>

/** Given no key, a provider's package would read its own from the environment, and send it to any address. */
const standInKey = 'none'

export interface Endpoint {
  model: string
  baseURL?: string
  apiKey?: string
}

/** The original error is left behind, because its cause or its fields may hold the request. */
function withoutKey(error: unknown, apiKey: string | undefined): Error {
  const message = new Masker([apiKey]).text(messageOf(error))
  if (!(error instanceof ModelError)) return new Error(message)
  return new ModelError(error.kind, message, { status: error.status, retryAfterMs: error.retryAfterMs })
}

function connected(role: Role, endpoint: Endpoint, connect: (endpoint: Endpoint) => Model): Model {
  let model: Model
  try {
    model = checkModel(connect(endpoint), `What "connect" returns for the role "${role}"`)
  } catch (error) {
    throw new TypeError(withoutKey(error, endpoint.apiKey).message)
  }
  return {
    name: model.name,
    async *stream(request, options) {
      try {
        yield* model.stream(request, options)
      } catch (error) {
        options?.signal?.throwIfAborted()
        throw withoutKey(error, endpoint.apiKey)
      }
    },
  }
}

/**
 * The one place that gives each role its model, address and key. A role takes what it leaves out from `default`,
 * except that a key never follows a role to another address.
 */
export function modelsForRoles(
  table: Partial<Record<Role | 'default', Partial<Endpoint>>>,
  connect: (endpoint: Endpoint) => Model,
): RoleModels {
  const names = ['default', ...roles]
  const stray = Object.keys(table).find((name) => !names.includes(name))
  if (stray !== undefined) {
    throw new TypeError(`"${excerpt(stray)}" is no role.${didYouMean(stray, names)} Use ${names.join(', ')}.`)
  }
  // With its address misspelt, a role would send its passages to the default one.
  for (const [name, endpoint = {}] of Object.entries(table)) {
    checkOptions(`The role "${name}"`, endpoint, ['model', 'baseURL', 'apiKey'])
  }
  const modelFor = (role: Role): Model => {
    const shared = table.default ?? {}
    // An environment variable that is set but empty counts as left out.
    const model = table[role]?.model || shared.model
    const baseURL = table[role]?.baseURL || shared.baseURL || undefined
    const sharedKey = baseURL === (shared.baseURL || undefined) ? shared.apiKey : undefined
    if (!model) throw new TypeError(`The role "${role}" has no model. Give it one, or give "default" one.`)
    const apiKey = table[role]?.apiKey || sharedKey || (baseURL && standInKey)
    return connected(role, { model, baseURL, apiKey }, connect)
  }
  return { judge: modelFor('judge'), followUp: modelFor('followUp'), report: modelFor('report') }
}
