// Keeps the requests that have been answered, in memory that grows only with what was new in each. The `items` and
// the `raw.body` of a large request become getters, which put the lists together again from shared values.

import { isObject } from '../../model/fields.ts'
import type { Item } from '../../model/items.ts'
import { asSent } from '../../secrets/request.ts'
import type { CapturedRequest } from './request.ts'
import { SharedValues } from './shared-values.ts'

/** A request within both of these is kept as it is, which is quicker and still linear. */
const small = { bytes: 8 * 1024, items: 64 }

/** A result in which a key was masked is tied to its own real text. */
const isMasked = (item: Item): boolean => item.type === 'result' && asSent(item) !== item

/** Unlike `structuredClone`, it does not copy strings. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf)
  return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, one]) => [key, copyOf(one)])) : value
}

export class RequestArchive {
  readonly values = new SharedValues()
  /** What was read last of each field, so that a loop over one request does not build it at every turn. */
  readonly #lastRead = new Map<string, { read: () => unknown; value: unknown }>()

  /** Changes the request in place. It says the same afterwards. */
  keep(request: { -readonly [Key in keyof CapturedRequest]: CapturedRequest[Key] }, bodyBytes: number): void {
    const { values } = this
    const { raw, items, tools } = request
    if (bodyBytes <= small.bytes && items.length <= small.items) return
    request.instructions = values.value(request.instructions, 'instructions')
    request.tools = values.value(tools, 'tools').slice()
    request.outputSchema &&= values.value(request.outputSchema, 'outputSchema')
    this.#define(request, 'items', values.list(items, 'items', isMasked))
    if (!raw || !isObject(raw.body)) return
    const fields = Object.entries(raw.body).map(([key, value]): [string, () => unknown] => [
      key,
      Array.isArray(value) ? values.list(value, `body.${key}`) : constant(values.value(value, `body.${key}`)),
    ])
    this.#define(raw, 'body', bodyOf(fields))
  }

  #define(owner: object, key: string, read: () => unknown): void {
    Object.defineProperty(owner, key, {
      get: () => {
        if (this.#lastRead.get(key)?.read !== read) this.#lastRead.set(key, { read, value: read() })
        return this.#lastRead.get(key)?.value
      },
      set: (value) => Object.defineProperty(owner, key, { value, writable: true }),
    })
  }
}

// These two are made out here, because a function that is made in `keep` would hold on to the whole request.

function constant(value: unknown): () => unknown {
  return () => value
}

/** A test may change the body that it reads, as before a snapshot, so it gets a copy. */
function bodyOf(fields: readonly [string, () => unknown][]): () => unknown {
  return () => Object.fromEntries(fields.map(([key, read]) => [key, copyOf(read())]))
}
