// A store that survives a crash. The agent gets a proxy, and so does every object with methods that it reaches through
// that one. Each asynchronous call waits for the explorer as a write, unless the user has declared it a read.
//
// A method that is declared `async` is held back before it runs. One that merely returns a promise has run by the time
// that shows, so its result is held back instead, and a survey notes its name for the runs that follow. A query builder
// does its work when it is awaited, so its `then` is the write. A callback is the agent's own code again, and what it is
// handed is a store too. Only a transaction's handle is not, because a transaction is one write.

import { types } from 'node:util'
import type { WorldPort } from '../../world/port.ts'
import type { Settled } from '../../world/state.ts'
import { never } from '../../world/state.ts'
import type { DurableOptions } from './api.ts'
import { settledOf } from './instance.ts'
import type { AnyFunction } from './replace.ts'
import { currentContext, within } from './scope.ts'
import type { Transactions } from './transactions.ts'

/** What the stores of one instance need of its machine. */
export interface StoreSetup {
  world: WorldPort
  /** The real stores of this run, by key. */
  stores: Map<string, object>
  transactions: Transactions
  /** Methods that are known to return a promise. */
  promising: ReadonlySet<string>
  /** `live` has the explorer decide, `dead` answers nothing, and `closing` lets all through for a teardown. */
  phase(): 'live' | 'dead' | 'closing'
  /** Runs a store's own code, in real time. */
  inStore<Result>(work: () => Result): Result
  /** Keeps the explorer waiting, until what it gives is called. */
  beginTask(name: string): () => void
  noteCall(method: string, how: 'promise' | 'synchronous'): void
}

const reals = new WeakMap<object, object>()
const standIns = new WeakMap<AnyFunction, { handler: ProxyHandler<AnyFunction>; proxy: AnyFunction }>()
const maxSearchDepth = 4
const maxSearchWidth = 50
const transactionName = /(transaction|\.(tx|begin|atomic))[^.]*$/i
/** A builder may end with a read's name, as `insert(row).select()` does. */
const writingStep = /\.(insert|update|upsert|delete|del)\./
const dataMethod = /\(\).*\.(to[A-Z]\w*|valueOf|equals|release|Symbol\(.*)$/
const mapWalks: readonly PropertyKey[] = ['values', 'entries', 'forEach', Symbol.iterator]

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

function hasAsyncMethod(value: object | null): boolean {
  if (!value || value === Object.prototype) return false
  const members = Object.values(Object.getOwnPropertyDescriptors(value))
  return members.some((member) => types.isAsyncFunction(member.value)) || hasAsyncMethod(Object.getPrototypeOf(value))
}

function isFixed(member: PropertyDescriptor | undefined): boolean {
  return member?.configurable === false && member.writable === false
}

/** A proxy may not give a stand-in for a fixed member of its target, so such an object is the target only as a copy. */
function targetFor(real: object): object {
  if (typeof real === 'function' || !Object.values(Object.getOwnPropertyDescriptors(real)).some(isFixed)) return real
  return Object.assign(Array.isArray(real) ? [] : Object.create(Object.getPrototypeOf(real)), real)
}

/** A batch, as in `$transaction([create, update])`, is one call. */
function realArgument(value: unknown): unknown {
  const isBatch = Array.isArray(value) && !reals.has(value) && value.some((inner) => reals.has(inner))
  return isBatch ? value.map(realOf) : realOf(value)
}

/** It has methods, or holds something that does. Rows and messages stay as they are, with their identity. */
function isService(value: unknown, depth = 0, isInList = false): value is object {
  if (typeof value === 'function') return !isInList
  if (typeof value !== 'object' || value === null || depth > maxSearchDepth) return false
  if (types.isProxy(value)) return !isInList
  const isList = Array.isArray(value) || types.isMap(value)
  if (isList)
    return (value as unknown[])
      .values()
      .take(3)
      .some((inner) => isService(inner, depth + 1, true))
  if (isBuiltIn(value)) return false
  if (!isPlain(value)) return !isInList || hasAsyncMethod(value)
  const keys = Object.keys(value).slice(0, maxSearchWidth)
  return keys.some((key) => {
    const { value: inner, get } = Object.getOwnPropertyDescriptor(value, key) as PropertyDescriptor
    return (!!get && !isInList) || types.isAsyncFunction(inner) || isService(inner, depth + 1, isInList)
  })
}

/** A function has one stand-in, so that a listener which was added can be removed. */
function standInFor(callback: AnyFunction, apply: ProxyHandler<AnyFunction>['apply']): AnyFunction {
  const handler: ProxyHandler<AnyFunction> = {}
  const known = standIns.get(callback) ?? { handler, proxy: new Proxy(callback, handler) }
  standIns.set(callback, known)
  known.handler.apply = apply
  return known.proxy
}

function unwrap({ value, error }: Settled): unknown {
  if (error) throw error.thrown
  return value
}

/** One call of a store, for which the explorer waits. */
class Task {
  readonly #begin: () => () => void
  #end: (() => void) | undefined
  #isRunning = false
  #pauses = 0

  constructor(begin: () => () => void) {
    this.#begin = begin
  }

  #update(isRunning: boolean, pauses: number): void {
    this.#isRunning = isRunning
    this.#pauses = pauses
    this.#end?.()
    this.#end = isRunning && pauses === 0 ? this.#begin() : undefined
  }

  run(work: () => unknown): Promise<Settled> {
    this.#update(true, 0)
    return settledOf(work).finally(() => this.#update(false, 0))
  }

  /** Lasts until what it gives is called. */
  pause(): () => void {
    this.#update(this.#isRunning, this.#pauses + 1)
    return () => this.#update(this.#isRunning, this.#pauses - 1)
  }
}

/** Halves the line of JSON that a call is to append. A database's row has no line ending, and is written whole or not at all. */
function tearOf(method: string, args: unknown[]): (() => void) | undefined {
  const at = args.findLastIndex((arg) => typeof arg === 'string' && /[}\]]\r?\n$/.test(arg))
  if (at < 0 || !/\.(append|write)\w*$/.test(method)) return undefined
  const line = [...(args[at] as string)]
  return () => args.splice(at, 1, line.slice(0, line.length / 2).join(''))
}

class StoreProxy {
  readonly #key: string
  readonly #reads: readonly string[]
  readonly #setting: StoreSetup
  readonly #proxies = new WeakMap<object, object>()

  constructor(key: string, { reads = [] }: DurableOptions, setting: StoreSetup) {
    this.#key = key
    this.#reads = reads
    this.#setting = setting
  }

  /** `path` is how the agent came to the value, as in `db.getStore().message`. */
  guard<Value>(path: string, value: Value, always = false): Value {
    if (reals.has(value as object) || (!always && !isService(value))) return value
    const real = value as object
    // A builder returns itself from each step, and is named by all of them.
    if ('then' in real) return this.#proxyOf(path, real, undefined) as Value
    const proxy = this.#proxies.get(real) ?? this.#proxyOf(path, real, undefined)
    this.#proxies.set(real, proxy)
    return proxy as Value
  }

  /** For a method, `owner` is the real object, so that one method calling another is one write. */
  #proxyOf(path: string, real: object, owner: object | undefined): object {
    const target = targetFor(real)
    const proxy = new Proxy(target, {
      get: (_, property) => this.#member(path, real, property, target),
      set: (_, property, value) => this.#setting.phase() === 'dead' || Reflect.set(real, property, realOf(value), real),
      apply: (_, __, args) => this.#call(path, real as AnyFunction, owner, args.map(realArgument)),
    })
    reals.set(proxy, real)
    return proxy
  }

  #member(path: string, real: object, property: string | symbol, target: object): unknown {
    const member = Reflect.get(real, property, real)
    const isKept = property === 'constructor' || property === 'prototype'
    if (isKept || isFixed(Object.getOwnPropertyDescriptor(target, property))) return member
    const name = `${path}.${String(property)}`
    if (typeof member !== 'function') return this.guard(name, member)
    // These work on the proxy, so that `bind` and a list's `map` lead back through it.
    if (member === Reflect.get(Array.isArray(real) ? Array.prototype : Function.prototype, property)) return member
    if (types.isMap(real) && mapWalks.includes(property) && isService(real))
      return member.bind(new Map([...real].map(([key, inner]) => [key, this.guard(`${path}.get()`, inner)])))
    if (property === 'then' || ((property === 'catch' || property === 'finally') && 'then' in real)) {
      const awaited = (): unknown => new Promise((...settle) => (real as PromiseLike<unknown>).then(...settle))
      const method = path.replace(/\(\)$/, '')
      return (...handlers: unknown[]) =>
        Reflect.apply(Promise.prototype[property], this.#perform(method, awaited, 'builder'), handlers)
    }
    return this.#proxyOf(name, member, real)
  }

  /** What a read returns may well write, as in `get().save`. Only a builder is known by any of its steps. */
  #isRead(method: string, isBuilder = false): boolean {
    const names = `${method.slice(this.#key.length).replaceAll('()', '')}.`
    if (isBuilder) return !writingStep.test(names) && this.#reads.some((read) => names.includes(`.${read}.`))
    return this.#reads.some((read) => names.endsWith(`.${read}.`))
  }

  /** While a callback is at work, its `task` waits for the agent, and so the explorer does not wait for the task. */
  #handingBack(method: string, args: readonly unknown[], task?: Task): unknown[] {
    const context = currentContext()
    const lends = task && !transactionName.test(method)
    const handed = (value: unknown): unknown => (lends ? this.guard(`${method}()`, value) : value)
    return args.map((arg) => {
      const isClass = typeof arg === 'function' && isFixed(Object.getOwnPropertyDescriptor(arg, 'prototype'))
      if (typeof arg !== 'function' || isClass) return arg
      return standInFor(arg as AnyFunction, (callback, self, given) => {
        const result = within(context, () => Reflect.apply(callback, self, given.map(handed)))
        return task && types.isPromise(result) ? result.finally(task.pause()) : result
      })
    })
  }

  #call(method: string, real: AnyFunction, owner: object | undefined, args: unknown[]): unknown {
    const { phase, promising, inStore, noteCall, transactions } = this.#setting
    const task = this.#taskOf(method)
    const isAsync = (types.isAsyncFunction(real) && !types.isGeneratorFunction(real)) || promising.has(method)
    const given = this.#handingBack(method, args, isAsync ? task : undefined)
    const call = (): unknown => {
      transactions.note(owner, method, args[0], (sql) => inStore(() => Reflect.apply(real, owner, [sql])))
      return Reflect.apply(real, owner, given)
    }
    if (phase() === 'closing') {
      const result = inStore(call)
      if (types.isPromise(result)) void task.run(() => result)
      return result
    }
    if (isAsync) return this.#perform(method, call, 'call', task, tearOf(method, given))
    if (phase() === 'dead') return undefined
    const result = inStore(call)
    if (types.isPromise(result) && Object.getPrototypeOf(result).constructor.name === 'Promise') {
      noteCall(method, 'promise')
      const ending = task.run(() => result)
      return this.#perform(method, () => ending.then(unwrap), 'landed')
    }
    const guarded = this.guard(`${method}()`, result, types.isPromise(result))
    // What a method of some data does is of no concern, and neither is one that only leads on to another.
    const isOnStore = owner && !dataMethod.test(method) && !isBuiltIn(owner) && !types.isGeneratorFunction(real)
    if (isOnStore && guarded === result && !this.#isRead(method)) noteCall(method, 'synchronous')
    return guarded
  }

  #taskOf(method: string): Task {
    return new Task(() => this.#setting.beginTask(`The call ${method}`))
  }

  /** `landed` work has already been done, and only its result is held back. */
  async #perform(
    method: string,
    work: () => unknown,
    kind: 'call' | 'builder' | 'landed',
    task = this.#taskOf(method),
    tear?: () => void,
  ): Promise<unknown> {
    const { world, phase, inStore } = this.#setting
    if (phase() === 'dead') return never()
    const run = (): Promise<Settled> => task.run(() => inStore(work))
    let outcome: Settled
    if (this.#isRead(method, kind === 'builder') || phase() === 'closing') outcome = await run()
    else {
      const permission = await world.begin({ type: 'write', method, hasLanded: kind === 'landed', tear })
      outcome = await ('end' in permission ? permission.end(await run()) : permission.instead)
    }
    if (phase() === 'dead') return never()
    const value = unwrap(outcome)
    return typeof (value as PromiseLike<unknown>)?.then === 'function' ? value : this.guard(`${method}()`, value)
  }
}

export function durablesOf(
  setting: StoreSetup,
): <Value extends object>(key: string, create: () => Value, options?: DurableOptions) => Value {
  const proxies = new Map<string, object>()
  return <Value extends object>(key: string, create: () => Value, options: DurableOptions = {}): Value => {
    const real = setting.stores.get(key) ?? setting.inStore(create)
    if (Object(real) !== real || types.isPromise(real)) {
      throw new TypeError(`world.durable("${key}") must create an object, and not a promise. Put a plain value in one.`)
    }
    setting.stores.set(key, real)
    setting.transactions.watch(real)
    if (!proxies.has(key)) proxies.set(key, new StoreProxy(key, options, setting).guard(key, real, true))
    return proxies.get(key) as Value
  }
}
