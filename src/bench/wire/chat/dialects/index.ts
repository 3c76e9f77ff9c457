// The providers that speak Chat Completions in their own way. A new one is a file here, a line below, and its name in
// script/request.ts.

import type { DialectName } from '../../../script/request.ts'
import type { DialectClues } from '../../definition.ts'
import { deepseek } from './deepseek.ts'
import type { Dialect } from './dialect.ts'
import { cerebras, groq } from './groq.ts'
import { mistral, strictMistral } from './mistral.ts'
import { openrouter } from './openrouter.ts'

export const dialects: Record<DialectName, Dialect | undefined> = {
  openai: undefined,
  deepseek,
  mistral,
  'mistral-strict': strictMistral,
  openrouter,
  groq,
  cerebras,
}

/** What each dialect is known by. */
const signs = (Object.keys(dialects) as DialectName[]).map((name) => {
  const { host, models } = dialects[name] ?? {}
  return { name, host, subdomain: `.${host}`, models }
})

/** It says nothing of who serves the model: a mock's address, or the one that OpenAI's clients have by default. */
const standIn = /^([^.]*|[\d.]+|api\.openai\.com|.*\.(invalid|test|example|localhost|local|internal))$/

/**
 * The script's choice comes first, and then the host that the client meant to reach, which may have a port. The model's
 * name counts only where the host says nothing, because another provider may serve a model under the same name.
 */
export function dialectOf({ chosen, host = '', model }: DialectClues): DialectName | undefined {
  if (chosen) return chosen
  const hostname = host.replace(/:\d+$/, '').toLowerCase()
  let byModel: DialectName | undefined
  for (const { name, host: own, subdomain, models } of signs) {
    if (own && (hostname === own || hostname.endsWith(subdomain))) return name
    if (!byModel && typeof model === 'string' && models?.test(model)) byModel = name
  }
  return byModel && (standIn.test(hostname) ? byModel : 'openai')
}
