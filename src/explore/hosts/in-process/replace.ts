// Replaces functions of the process for as long as an exploration runs, and puts them back afterwards.

// biome-ignore lint/suspicious/noExplicitAny: these stand in for functions of every signature
export type AnyFunction = (...args: any[]) => unknown

const undo: (() => void)[] = []
const replacements = new WeakSet<object>()

export function onRelease(action: () => unknown): void {
  undo.push(action)
}

export function releaseAll(): void {
  for (const action of undo.splice(0).reverse()) action()
}

/** What `install` replaces is never put back. */
export function forGood(install: () => void): void {
  const { length } = undo
  install()
  undo.length = length
}

/** Does nothing to a function that is a replacement already, unless it is to be `layered` on that. */
export function replace(owner: object, key: string, handler: ProxyHandler<AnyFunction>, layered = false): void {
  const holder = owner as Record<string, AnyFunction>
  const original = holder[key]
  if (typeof original !== 'function' || (replacements.has(original) && !layered)) return
  const wasOwn = Object.hasOwn(owner, key)
  const replacement = new Proxy(original, handler)
  replacements.add(replacement)
  holder[key] = replacement
  onRelease(() => {
    // Whoever has replaced it since then calls through it, and keeps working.
    if (holder[key] !== replacement) return
    if (wasOwn) holder[key] = original
    else delete holder[key]
  })
}
