// A store that survives a crash. The agent gets a proxy, and so does every object with methods that it reaches through
// that one. Each asynchronous call waits for the explorer as a write, unless the user has declared it a read.
//
// A method that is declared `async` is held back before it runs. One that merely returns a promise has run by the time
// that shows, so its result is held back instead, and a survey notes its name for the runs that follow. A query builder
// does its work when it is awaited, so its `then` is the write.

import { types } from 'node:util'
import type { WorldPort } from '../../world/port.ts'
import type { Settled } from '../../world/state.ts'
import { never } from '../../world/state.ts'
import type { DurableOptions } from './api.ts'
import type { AnyFunction } from './replace.ts'

/** What the stores of one instance need of its machine. */
export interface StoreSetting {
  world: WorldPort
  /** The real stores of this run, by key. */
  stores: Map<string, object>
  /** Methods that are known to return a promise. */
  promising: ReadonlySet<string>
  /** `live` has the explorer decide, `dead` answers nothing, and `closing` lets all through for a teardown. */
  phase(): 'live' | 'dead' | 'closing'
  /** Runs a store's own code, in real time. */
  inStore<Result>(work: () => Result): Result
  /** Keeps the explorer waiting until the work has settled. */
  track(name: string, work: () => unknown): Promise<Settled>
  noteCall(method: string, how: 'promise' | 'synchronous'): void
}

const reals = new WeakMap<object, object>()
const deepestSearch = 4
const widestSearch = 50

function realOf<Value>(value: Value): Value {
  return (reals.get(value as object) as Value) ?? value
}

function isPlain(value: object): boolean {
  return Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null
}

/** A copy of some data with the real objects in place of their proxies. */
export function withoutProxies(value: unknown, copies = new Map<unknown, unknown>()): unknown {
  if (typeof value !== 'object' || value === null || reals.has(value)) return realOf(value)
  if (copies.has(value)) return copies.get(value)
  if (types.isMap(value)) return new Map([...value].map(([key, inner]) => [key, withoutProxies(inner, copies)]))
  if (isBuiltIn(value) && !Array.isArray(value)) return value
  const copy = (Array.isArray(value) ? [] : {}) as Record<string, unknown>
  copies.set(value, copy)
  for (const [key, inner] of Object.entries(value)) copy[key] = withoutProxies(inner, copies)
  return copy
}

function isBuiltIn(value: object): boolean {
  if (Array.isArray(value) || ArrayBuffer.isView(value) || value instanceof URL) return true
  const checks = [types.isMap, types.isSet, types.isDate, types.isRegExp, types.isNativeError, types.isPromise]
  return [...checks, types.isAnyArrayBuffer, types.isGeneratorObject, types.isMapIterator, types.isSetIterator].some(
    (is) => is(value),
  )
}

function hasAsyncMethod(value: object): boolean {
  const descriptors = Object.values(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value) ?? {}))
  return descriptors.some((member) => types.isAsyncFunction(member.value))
}

/** It has methods, or holds something that does. Rows and messages stay as they are, with their identity. */
function isService(value: unknown, depth = 0, isInList = false): value is object {
  if (typeof value === 'function') return !isInList
  if (typeof value !== 'object' || value === null || depth > deepestSearch) return false
  if (types.isProxy(value)) return !isInList
  const isList = Array.isArray(value) || types.isMap(value)
  if (isList)
    return (value as unknown[])
      .values()
      .take(3)
      .some((inner) => isService(inner, depth + 1, true))
  if (isBuiltIn(value)) return false
  if (!isPlain(value)) return !isInList || hasAsyncMethod(value)
  const keys = Object.keys(value).slice(0, widestSearch)
  return keys.some((key) => {
    const { value: inner, get } = Object.getOwnPropertyDescriptor(value, key) as PropertyDescriptor
    return (!!get && !isInList) || types.isAsyncFunction(inner) || isService(inner, depth + 1, isInList)
  })
}

function unwrap({ value, error }: Settled): unknown {
  if (error) throw error.thrown
  return value
}

class StoreProxy {
  readonly #key: string
  readonly #reads: readonly string[]
  readonly #setting: StoreSetting
  readonly #proxies = new WeakMap<object, object>()

  constructor(key: string, { reads = [] }: DurableOptions, setting: StoreSetting) {
    this.#key = key
    this.#reads = reads
    this.#setting = setting
  }

  /** `path` is how the agent came to the value, as in `db.getStore().message`. */
  guard<Value>(path: string, value: Value, always = false): Value {
    if (reals.has(value as object) || (!always && !isService(value))) return value
    const real = value as object
    const proxy = this.#proxies.get(real) ?? this.#proxyOf(path, real, undefined)
    this.#proxies.set(real, proxy)
    return proxy as Value
  }

  /** For a method, `owner` is the real object, so that one method calling another is one write. */
  #proxyOf(path: string, real: object, owner: object | undefined): object {
    const isFixed = typeof real !== 'function' && Object.isFrozen(real)
    const target = isFixed
      ? Object.assign(Array.isArray(real) ? [] : Object.create(Object.getPrototypeOf(real)), real)
      : real
    const proxy = new Proxy(target, {
      get: (_, property) => this.#member(path, real, property, target),
      set: (_, property, value) => this.#setting.phase() === 'dead' || Reflect.set(real, property, realOf(value), real),
      apply: (_, __, args) => this.#call(path, real as AnyFunction, owner, args.map(realOf)),
    })
    reals.set(proxy, real)
    return proxy
  }

  #member(path: string, real: object, property: string | symbol, target: object): unknown {
    const member = Reflect.get(real, property, real)
    const own = Object.getOwnPropertyDescriptor(target, property)
    const isFixed = own?.configurable === false && own.writable === false
    if (isFixed || property === 'constructor' || property === 'prototype') return member
    const name = `${path}.${String(property)}`
    if (typeof member !== 'function') return this.guard(name, member)
    // These work on the proxy, so that `bind` and a list's `map` lead back through it.
    if (member === Reflect.get(Array.isArray(real) ? Array.prototype : Function.prototype, property)) return member
    if (property === 'then' || ((property === 'catch' || property === 'finally') && 'then' in real)) {
      const awaited = (): unknown => new Promise((...settle) => (real as PromiseLike<unknown>).then(...settle))
      const method = path.replace(/\(\)$/, '')
      return (...handlers: unknown[]) =>
        Reflect.apply(Promise.prototype[property], this.#perform(method, awaited), handlers)
    }
    return this.#proxyOf(name, member, real)
  }

  #isRead(method: string): boolean {
    const names = method.slice(this.#key.length + 1).replaceAll('()', '')
    return this.#reads.some((read) => `.${names}.`.includes(`.${read}.`))
  }

  #call(method: string, real: AnyFunction, owner: object | undefined, args: unknown[]): unknown {
    const { phase, promising, inStore, noteCall } = this.#setting
    const call = (): unknown => Reflect.apply(real, owner, args)
    if (phase() === 'closing') {
      const result = inStore(call)
      if (types.isPromise(result)) void this.#setting.track(`The call ${method}`, () => result)
      return result
    }
    const isAsync = (types.isAsyncFunction(real) && !types.isGeneratorFunction(real)) || promising.has(method)
    if (isAsync) return this.#perform(method, call)
    if (phase() === 'dead') return undefined
    const result = inStore(call)
    if (types.isPromise(result) && Object.getPrototypeOf(result).constructor.name === 'Promise') {
      noteCall(method, 'promise')
      const ending = this.#setting.track(`The call ${method}`, () => result)
      return this.#perform(method, () => ending.then(unwrap), true)
    }
    const guarded = this.guard(`${method}()`, result, types.isPromise(result))
    // What a method of some data does is of no concern, and neither is one that only leads on to another.
    const isOnStore = owner && !method.includes('()') && !isBuiltIn(owner) && !types.isGeneratorFunction(real)
    if (isOnStore && guarded === result && !this.#isRead(method)) noteCall(method, 'synchronous')
    return guarded
  }

  async #perform(method: string, work: () => unknown, hasLanded = false): Promise<unknown> {
    const { world, phase, track, inStore } = this.#setting
    if (phase() === 'dead') return never
    const run = (): Promise<Settled> => track(`The call ${method}`, () => inStore(work))
    let outcome: Settled
    if (this.#isRead(method) || phase() === 'closing') outcome = await run()
    else {
      const permission = await world.begin({ type: 'write', method, hasLanded })
      outcome = await ('end' in permission ? permission.end(await run()) : permission.instead)
    }
    if (phase() === 'dead') return never
    const value = unwrap(outcome)
    return typeof (value as PromiseLike<unknown>)?.then === 'function' ? value : this.guard(`${method}()`, value)
  }
}

export function durablesOf(
  setting: StoreSetting,
): <Value extends object>(key: string, create: () => Value, options?: DurableOptions) => Value {
  const proxies = new Map<string, object>()
  return <Value extends object>(key: string, create: () => Value, options: DurableOptions = {}): Value => {
    const real = setting.stores.get(key) ?? setting.inStore(create)
    if (Object(real) !== real || types.isPromise(real)) {
      throw new TypeError(`world.durable("${key}") must create an object, and not a promise. Put a plain value in one.`)
    }
    setting.stores.set(key, real)
    if (!proxies.has(key)) proxies.set(key, new StoreProxy(key, options, setting).guard(key, real, true))
    return proxies.get(key) as Value
  }
}
