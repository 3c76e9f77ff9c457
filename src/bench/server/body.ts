import { hasMoreValuesThan } from '../../text/json-size.ts'
import { excerpt, messageOf } from '../../text/words.ts'

export const maxBodyBytes = 64 * 1024 * 1024
const maxDepth = 200
const maxValues = 2_000_000

/** A body that cannot be read as JSON. */
export class BadBody extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export function tooLarge(): BadBody {
  return new BadBody(413, 'The request body is larger than the limit of 64 MiB.')
}

type Inflater = `${'gunzip' | 'inflate' | 'brotliDecompress' | 'zstdDecompress'}Sync`

const inflaters = new Map<string, Inflater>([
  ['gzip', 'gunzipSync'],
  ['deflate', 'inflateSync'],
  ['br', 'brotliDecompressSync'],
  ['zstd', 'zstdDecompressSync'],
])

function inflate(bytes: Uint8Array, encoding: string): Uint8Array {
  const name = inflaters.get(encoding)
  // Loaded here, because few clients compress a request.
  const inflater = name && process.getBuiltinModule('node:zlib')[name]
  if (!inflater) {
    const cure = encoding === 'zstd' ? 'It needs Node 22.15 or newer.' : 'Use gzip, deflate, br or zstd.'
    throw new BadBody(415, `The content encoding "${excerpt(encoding)}" is not supported. ${cure}`)
  }
  try {
    return inflater(bytes, { maxOutputLength: maxBodyBytes })
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge()
    throw new BadBody(400, `The request body is not valid ${encoding}: ${messageOf(error)}.`)
  }
}

const utf8 = new TextDecoder('utf-8', { fatal: true })

export function bodyBytes(bytes: Uint8Array, contentEncoding: string | undefined): Uint8Array {
  const encoding = contentEncoding?.trim().toLowerCase() || 'identity'
  return encoding === 'identity' ? bytes : inflate(bytes, encoding)
}

export function bodyText(bytes: Uint8Array, contentEncoding: string | undefined): string {
  const plain = bodyBytes(bytes, contentEncoding)
  try {
    return utf8.decode(plain)
  } catch {
    throw new BadBody(400, 'The request body is not valid UTF-8.')
  }
}

/** `JSON.parse` takes any depth, but whatever walks its result would exhaust the stack. */
function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false
  if (levels === 0) return true
  if (Array.isArray(value)) {
    for (const inner of value) if (isDeeperThan(levels - 1, inner)) return true
  } else for (const key in value) if (isDeeperThan(levels - 1, value[key as keyof object])) return true
  return false
}

export function parseBody(text: string): unknown {
  if (hasMoreValuesThan(maxValues, text))
    throw new BadBody(413, 'The request body has more than the limit of 2,000,000 values.')
  let json: unknown
  try {
    json = JSON.parse(text)
  } catch (error) {
    throw new BadBody(400, `The request body is not valid JSON: ${excerpt(messageOf(error), 200)}`)
  }
  if (!isDeeperThan(maxDepth, json)) return json
  throw new BadBody(400, `The request body is nested deeper than the limit of ${maxDepth}.`)
}
