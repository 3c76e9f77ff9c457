// The credentials of an HTTP request, which are known by where they stand.

import { isObject } from '../model/fields.ts'
import type { Item, ResultItem } from '../model/items.ts'
import { covered, masked } from './masker.ts'
import { merged, Values } from './values.ts'

const credentialName = /auth|cookie|key$|secret|token$|password|credential|signature$/i
/** Shorter values are stand-ins such as "test", which would match ordinary text. */
const minKeyLength = 16

export interface MaskedHead {
  path: string
  headers: Record<string, string>
  /** The request's own keys, which may appear elsewhere too, as in the output of a tool that ran `env`. */
  keys: string[]
}

/** Masks these keys and nothing else, for text that a program will still read. */
export function withoutKeys(keys: readonly string[], text: string): string {
  if (keys.length === 0) return text
  const values = new Values()
  for (const key of keys) values.add(key)
  return covered(text, merged(values.spansIn(text)))
}

const realResults = new WeakMap<ResultItem, ResultItem>()

/** Ties the results of a request whose keys were masked to those of the same request as it was sent. */
export function rememberResults(kept: readonly Item[], sent: readonly Item[]): void {
  for (const [index, item] of kept.entries()) {
    const real = sent[index]
    if (item.type === 'result' && real?.type === 'result' && real !== item) realResults.set(item, real)
  }
}

/** For a check, whose verdict masking must not change. */
export function asSent(result: ResultItem): ResultItem {
  return realResults.get(result) ?? result
}

export function maskHead(target: string, given: Readonly<Record<string, string>>): MaskedHead {
  const keys: string[] = []
  const hide = (value: string): string => {
    const key = value.replace(/^(Bearer|Basic) /i, '')
    if (key.length >= minKeyLength && !/["\\]/.test(key)) keys.push(key)
    return masked
  }
  const headers = { ...given }
  for (const name in headers) {
    if (credentialName.test(name) && name !== 'idempotency-key') headers[name] = hide(headers[name] as string)
  }
  const path = target.replace(/([?&]([^=&?]+)=)([^&]*)/g, (whole, head: string, name: string, value: string) =>
    credentialName.test(name) ? head + hide(value) : whole,
  )
  return { path, headers, keys }
}

/** Remote MCP servers are declared in the body, with their own credentials. */
export function maskBody(json: unknown): void {
  if (!isObject(json)) return
  if (json.api_key) json.api_key = masked
  if (!json.tools && !json.mcp_servers) return
  for (const server of ([] as unknown[]).concat(json.tools, json.mcp_servers)) {
    if (!isObject(server)) continue
    for (const field of ['authorization', 'authorization_token']) if (server[field]) server[field] = masked
    if (isObject(server.headers)) for (const name in server.headers) server.headers[name] = masked
  }
}
