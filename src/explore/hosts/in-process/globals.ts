// While an exploration runs, the globals below look at who is calling. Only an agent's own code is treated specially.

import { syncBuiltinESMExports } from 'node:module'
import { realTimers } from '../../../bench/script/real-timers.ts'
import { withoutProxies } from './durable.ts'
import { guardNetwork, redirectFetch } from './network.ts'
import { watchRealIo } from './real-io.ts'
import { type AnyFunction, forGood, onRelease, releaseAll, replace } from './replace.ts'
import { currentContext, currentScope, type Scope } from './scope.ts'
import { VirtualTimer } from './virtual-time.ts'

// Not imported, because Jest fixes a built-in module's named exports at its first import.
const timers = process.getBuiltinModule('node:timers')
const promiseTimers = process.getBuiltinModule('node:timers/promises')

type InScope = (scope: Scope, args: Parameters<AnyFunction>, original: AnyFunction) => unknown

let holders = 0

function scoped(owner: object, key: string, inScope: InScope): void {
  replace(owner, key, {
    apply(original, self, args) {
      const scope = currentScope()
      return scope ? inScope(scope, args, original.bind(self)) : Reflect.apply(original, self, args)
    },
  })
}

function sleep(scope: Scope, delayMs: unknown, value: unknown, signal: AbortSignal | undefined): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      timer.close()
      const error = new Error('The operation was aborted', { cause: signal?.reason })
      reject(Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' }))
    }
    const timer = scope.setTimer(() => {
      signal?.removeEventListener('abort', abort)
      resolve(value)
    }, delayMs)
    if (signal?.aborted) abort()
    else signal?.addEventListener('abort', abort, { once: true })
  })
}

function virtualTimerOf(given: unknown): VirtualTimer | undefined {
  if (given instanceof VirtualTimer) return given
  if (typeof given !== 'number' && typeof given !== 'string') return undefined
  return currentContext()?.scope.time.soonest(({ id }) => id === Number(given))
}

function replaceTimers(): void {
  for (const owner of [globalThis, timers]) {
    for (const key of ['setTimeout', 'setInterval']) {
      scoped(owner, key, (scope, [callback, delayMs, ...args]) =>
        scope.setTimer(() => callback(...args), delayMs, key === 'setInterval'),
      )
    }
    for (const key of ['clearTimeout', 'clearInterval']) {
      replace(owner, key, {
        apply(original, self, args) {
          const timer = virtualTimerOf(args[0])
          return timer ? void timer.close() : Reflect.apply(original, self, args)
        },
      })
    }
  }
  // A test's fake timers would hold these back for ever.
  if (globalThis.setImmediate !== realTimers.setImmediate)
    scoped(globalThis, 'setImmediate', (_, [callback, ...args]) => realTimers.setImmediate(callback, ...args))
  scoped(promiseTimers, 'setTimeout', (scope, [delayMs, value, options]) =>
    sleep(scope, delayMs, value, options?.signal),
  )
  scoped(promiseTimers.scheduler, 'wait', (scope, [delayMs, options]) =>
    sleep(scope, delayMs, undefined, options?.signal),
  )
  scoped(AbortSignal, 'timeout', (scope, [delayMs]) => {
    const aborter = new AbortController()
    scope.setTimer(
      () => aborter.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError')),
      delayMs,
    )
    return aborter.signal
  })
}

function replaceClocks(): void {
  scoped(Date, 'now', ({ time }) => time.now)
  scoped(performance, 'now', ({ time }) => time.now - performance.timeOrigin)
  replace(globalThis, 'Date', {
    construct(original, args, newTarget) {
      const now = args.length === 0 ? currentScope()?.time.now : undefined
      return Reflect.construct(original, now === undefined ? args : [now], newTarget)
    },
  })
  // Libraries that copy values compare `constructor` with `Date`.
  const { prototype } = Date
  const before = prototype.constructor
  prototype.constructor = Date
  onRelease(() => {
    prototype.constructor = before
  })
}

/**
 * Jitter decides how often an agent polls in a backoff, and so which points it comes to. The leading bits repeat from
 * run to run, which fixes that, and the rest stay random, so that ids made from them still differ.
 */
function replaceRandom(): void {
  const steps = 2 ** 20
  scoped(
    Math,
    'random',
    ({ time }, _, original) => (Math.floor(time.chance() * steps) + (original() as number)) / steps,
  )
}

/** An agent's unhandled error belongs in the story of its run. Node would end the process, and name no run. */
function replaceEmit(): void {
  replace(process, 'emit', {
    apply(original, self, args) {
      const [event, error] = args
      const scope = (event === 'unhandledRejection' || event === 'uncaughtException') && currentContext()?.scope
      if (!scope || scope.dead) return Reflect.apply(original, self, args)
      scope.onStray(error)
      return true
    },
  })
}

/** A proxy cannot be cloned, and an agent may well clone what its store has given it. */
function replaceClone(): void {
  replace(globalThis, 'structuredClone', {
    apply(original, self, [value, ...rest]) {
      try {
        return Reflect.apply(original, self, [value, ...rest])
      } catch (error) {
        if (!currentContext()) throw error
        return Reflect.apply(original, self, [withoutProxies(value), ...rest])
      }
    },
  })
}

/** A framework's frames would fill the usual ten, and leave none of the agent's own for a finding. */
function deepenStacks(): void {
  const { stackTraceLimit } = Error
  Error.stackTraceLimit = Math.max(stackTraceLimit, 30)
  onRelease(() => {
    Error.stackTraceLimit = stackTraceLimit
  })
}

/** Installs the replacements until every holder has called what is returned. A test's own fakes are wrapped too. */
export function holdGlobals(): () => void {
  replaceTimers()
  replaceClocks()
  replaceRandom()
  redirectFetch()
  replaceEmit()
  replaceClone()
  if (holders++ === 0) {
    watchRealIo()
    guardNetwork()
    deepenStacks()
  }
  syncBuiltinESMExports()
  return () => {
    if (--holders > 0) return
    releaseAll()
    syncBuiltinESMExports()
  }
}

/** For good, so that a library that is loaded before an exploration has saved a `fetch` and timers that follow it. */
export function redirectGlobals(): void {
  forGood(() => {
    replaceTimers()
    redirectFetch()
  })
  syncBuiltinESMExports()
}
