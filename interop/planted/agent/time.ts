// Waits that a signal can end.

/** Settles as `work` does, or rejects as soon as the signal is aborted. */
export function until<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort, { once: true })
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

export async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const slept = new Promise((resolve) => {
    timer = setTimeout(resolve, ms)
  })
  await until(signal, slept).finally(() => clearTimeout(timer))
}

/** Runs `work` with a signal that is also aborted after `ms`. `extend` starts that time again. */
export async function withDeadline<Value>(
  ms: number,
  outer: AbortSignal,
  work: (signal: AbortSignal, extend: () => void) => Promise<Value>,
): Promise<Value> {
  outer.throwIfAborted()
  const deadline = new AbortController()
  const signal = AbortSignal.any([outer, deadline.signal])
  let timer: NodeJS.Timeout | undefined
  const extend = (): void => {
    clearTimeout(timer)
    if (!signal.aborted) timer = setTimeout(() => deadline.abort(new Error(`No answer came in ${ms / 1000} s.`)), ms)
  }
  extend()
  try {
    return await until(signal, work(signal, extend))
  } finally {
    clearTimeout(timer)
  }
}
