import { isObject } from '../../model/fields.ts'
import type { Protocol } from '../script/request.ts'
import { BadBody, bodyText, parseBody } from '../server/body.ts'
import { definitions } from '../wire/protocols.ts'

/** A request on its way to the upstream. */
export interface Outgoing {
  target: string
  headers: Readonly<Record<string, string>>
  /** Absent if it is still to be read from the client. */
  body?: Uint8Array
}

/** A route may name its model in the path, as on Gemini. A body that cannot be read goes on as it is. */
export function withModel(
  request: Required<Outgoing>,
  model: string,
  route: { protocol: Protocol; model?: string },
): Outgoing {
  const { pathWith } = definitions[route.protocol].recording
  if (route.model && pathWith)
    return { ...request, target: request.target.replace(/^[^?]*/, (path) => pathWith(model, path)) }
  const { 'content-encoding': encoding, 'transfer-encoding': _chunked, ...headers } = request.headers
  try {
    const json = parseBody(bodyText(request.body, encoding))
    if (!isObject(json)) return request
    const body = Buffer.from(JSON.stringify({ ...json, model }))
    return { target: request.target, headers: { ...headers, 'content-length': `${body.length}` }, body }
  } catch (error) {
    if (error instanceof BadBody) return request
    throw error
  }
}
