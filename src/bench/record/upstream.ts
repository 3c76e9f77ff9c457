import { unescape as percentDecoded } from 'node:querystring'
import { maskHead } from '../../secrets/request.ts'
import type { Protocol } from '../script/request.ts'
import { routeOf } from '../server/routes.ts'
import { definitions } from '../wire/protocols.ts'

/** The upstream or its key cannot be used. The message never repeats either, because a URL may hold a password. */
export class BadUpstream extends Error {
  override readonly name = 'BadUpstream'
}

type Headers = Record<string, string>

const keyHeaders = ['authorization', 'x-api-key', 'x-goog-api-key', 'api-key']
/** The rest of an AWS signature, which goes when a key takes its place. */
const signatureHeaders = ['x-amz-security-token', 'x-amz-date', 'x-amz-content-sha256']
/** These are about one connection, so a proxy does not pass them on. */
const hopHeaders = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|host|expect)$/
/** A shorter key is a stand-in, such as "ollama", which would match ordinary text. */
const shortestKey = 8
const version = /\/v\d\w*(?=\/|$)/

export function endToEnd<Value>(headers: Readonly<Record<string, Value>>): Record<string, Value> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !hopHeaders.test(name)))
}

/** Where requests go, and the credentials that they get on the way. */
export class Upstream {
  readonly base: URL
  /** The key, and those in the URL. */
  readonly secrets: string[]
  readonly #key: string | undefined
  readonly #basic: string | undefined

  constructor(url: string, key: string | undefined) {
    const base = URL.parse(url)
    if (!base || !/^https?:$/.test(base.protocol)) {
      throw new BadUpstream(
        'The upstream must be a URL that begins with https:// or http://, such as https://api.openai.com.',
      )
    }
    if (routeOf('POST', base.pathname, {}).kind === 'reply') {
      throw new BadUpstream(
        "The upstream names a route. Give the provider's base URL, such as https://api.openai.com/v1.",
      )
    }
    this.#key = key?.trim()
    if (this.#key !== undefined && !/^[!-~]+$/.test(this.#key)) {
      throw new BadUpstream('The key is empty, or has a space or another character that no key has.')
    }
    const [user, password] = [percentDecoded(base.username), percentDecoded(base.password)]
    this.#basic = user || password ? Buffer.from(`${user}:${password}`).toString('base64') : undefined
    const masked = new URLSearchParams(maskHead(base.search, {}).path)
    const inQuery = [...base.searchParams].flatMap(([name, value]) => (masked.get(name) === value ? [] : value))
    this.secrets = [this.#key ?? '', password || user, this.#basic ?? '', ...inQuery].filter(
      ({ length }) => length >= shortestKey,
    )
    this.base = Object.assign(base, { username: '', password: '', hash: '' })
  }

  /** A base URL that has a version, such as /v1, takes the place of the one that the client's path begins with. */
  urlFor(target: string): URL {
    const [asked = '', query = ''] = target.split(/\?(.*)/s)
    const url = new URL(this.base)
    const prefix = url.pathname.replace(/\/+$/, '')
    const rest = version.test(prefix) ? asked.replace(new RegExp(`^${version.source}`), '') : asked
    url.pathname = asked.startsWith(`${prefix}/`) ? asked : prefix + rest
    const isReplaced = (name = ''): boolean =>
      this.base.searchParams.has(name) || (name === 'key' && Boolean(this.#key))
    const kept = query.split('&').filter((pair) => !isReplaced(pair.split('=')[0]))
    url.search = [url.search.slice(1), ...kept].filter(Boolean).join('&')
    return url
  }

  /** An AWS signature covers the host, so the upstream would refuse it. Signing anew would take the user's whole account. */
  canPassOn({ authorization = '' }: Readonly<Headers>): boolean {
    return this.#key !== undefined || !authorization.startsWith('AWS4-')
  }

  /** The key goes in the protocol's header, unless the client put its own in another, as for Azure or Vertex. */
  headersFor(protocol: Protocol, sent: Readonly<Headers>): Headers {
    // Compression would hold back deltas. And a kept connection that the server has just closed looks like a drop.
    const headers: Headers = { ...endToEnd(sent), 'accept-encoding': 'identity', connection: 'close' }
    if (sent['transfer-encoding']) headers['transfer-encoding'] = 'chunked'
    if (this.#key) for (const name of [...keyHeaders, ...signatureHeaders]) delete headers[name]
    if (this.#basic) headers.authorization = `Basic ${this.#basic}`
    const { keyHeader } = definitions[protocol].recording
    const name = [keyHeader, ...keyHeaders].find((each) => sent[each]) ?? keyHeader
    if (this.#key) headers[name] = name === 'authorization' ? `Bearer ${this.#key}` : this.#key
    return headers
  }
}
