import { type Protocol, protocols } from '../script/request.ts'
import type { Endpoint } from '../wire/definition.ts'
import { commonest, definitions } from '../wire/protocols.ts'

export type Route = (Endpoint | { kind: 'unknown' }) & { protocol: Protocol }

/** Which protocol a request speaks, and what it asks for. */
export function routeOf(method: string, target: string, headers: Readonly<Record<string, string>>): Route {
  const [whole = '', query = ''] = target.split('?')
  const path = whole.endsWith('/') ? whole.slice(0, -1) : whole
  const head = { method, path, query, headers }
  for (const protocol of protocols) {
    const endpoint = definitions[protocol].route(head)
    if (endpoint) return { protocol, ...endpoint }
  }
  const protocol = protocols.find((name) => definitions[name].isItsClient?.(head)) ?? commonest
  // Most providers list their models at the same path.
  const listing = method === 'GET' && definitions[protocol].models && path.match(/\/models(?:\/(.+))?$/)
  return listing ? { kind: 'models', protocol, model: listing[1] } : { kind: 'unknown', protocol }
}

export function unknownRouteMessage(asked: string): string {
  const ends = protocols.map((protocol) => definitions[protocol].pathEnd)
  const served = `${ends.slice(0, -1).join(', ')} or ${ends.at(-1)}`
  return `tableread has no route for ${asked}. It answers POST to paths that end in ${served}.`
}
