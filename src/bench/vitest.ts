import { test as base, expect, type TestAPI } from 'vitest'
import { masker } from '../secrets/masker.ts'
import { type Assertions, assertThat, type ResultExpectation } from './script/assertions.ts'
import { type Bench, verifierOf } from './script/bench.ts'
import { UndecidedError, VerifyError } from './script/errors.ts'
import { scriptedModel } from './script/scripted-model.ts'
import { rememberCallSite } from './script/source.ts'
import { mockProvider } from './server/mock-provider.ts'

interface BenchMatchers<Returned> {
  /** The call's result came in the very next request, and is as expected. */
  toHaveAnswered(callId: string, expected?: ResultExpectation): Returned
  /** The results are recorded in this order. */
  toHaveAnsweredInOrder(callIds: readonly string[]): Returned
  /** The latest request, or the numbered one, offered these tools. */
  toHaveOffered(names: readonly string[], options?: Parameters<Assertions['offered']>[1]): Returned
  /** The text reached the model, and no request held it twice. */
  toHaveReceivedOnce(text: string): Returned
  /** Each request began with the one before it. */
  toHaveKeptPrefix(): Returned
}

declare module 'vitest' {
  interface Assertion extends BenchMatchers<void> {}
}

interface MatcherResult {
  pass: boolean
  message(): string
}

function verdictOf(bench: Bench, name: keyof Assertions, args: unknown[], negated: boolean): MatcherResult {
  try {
    Reflect.apply(assertThat(bench)[name], undefined, args)
  } catch (error) {
    if (!(error instanceof VerifyError)) throw error
    return { pass: negated && error instanceof UndecidedError, message: () => error.message }
  }
  const shown = args.map((arg) => (arg instanceof RegExp ? String(arg) : JSON.stringify(arg))).join(', ')
  return { pass: true, message: () => `Expected ${name}(${masker().text(shown)}) not to hold, but it does.` }
}

function matcher(
  name: keyof Assertions,
): (this: { isNot?: boolean }, bench: Bench, ...args: unknown[]) => MatcherResult {
  return function (bench, ...args) {
    const negated = this.isNot === true
    const whole = verdictOf(bench, name, args, negated)
    const [names, options] = args as Parameters<Assertions['offered']>
    if (name !== 'offered' || !negated || options?.exactly) return whole
    // "Not these tools" means none of them, and not that one is missing.
    const each = names.map((tool) => verdictOf(bench, name, args.with(0, [tool]), negated))
    return each.find(({ pass }) => pass) ?? whole
  }
}

expect.extend({
  toHaveAnswered: matcher('answered'),
  toHaveAnsweredInOrder: matcher('answeredInOrder'),
  toHaveOffered: matcher('offered'),
  toHaveReceivedOnce: matcher('receivedOnce'),
  toHaveKeptPrefix: matcher('keptPrefix'),
})

export interface BenchFixtures {
  mockProvider: typeof mockProvider
  scriptedModel: typeof scriptedModel
}

async function withDisposal<Args extends unknown[], Made extends Bench>(
  make: (...args: Args) => Made,
  use: (make: (...args: Args) => Made) => Promise<void>,
  skipped: () => boolean,
): Promise<void> {
  const made: { bench: Made; failure: VerifyError }[] = []
  const makeAndKeep = (...args: Args): Made => {
    if (typeof args[0] === 'object' && args[0]) rememberCallSite(args[0], makeAndKeep)
    const bench = make(...args)
    // Made now, so that a failure after the test has ended still points at the test's own line.
    const failure = new VerifyError()
    Error.captureStackTrace(failure, makeAndKeep)
    made.push({ bench, failure })
    return bench
  }
  await use(makeAndKeep)
  await Promise.all(made.map(({ bench }) => bench.close()))
  if (skipped()) return
  const checked = made.map(({ bench, failure }) => ({ failure, problems: verifierOf(bench).problemsAtEnd() }))
  const first = checked.find(({ problems }) => problems.length > 0)
  if (!first) return
  first.failure.message = checked.flatMap(({ problems }) => problems).join('\n\n')
  throw first.failure
}

/** Vitest's `test`, with a `mockProvider` and a `scriptedModel` that are closed and verified when the test ends. */
export const test: TestAPI<BenchFixtures> = base.extend<BenchFixtures>({
  mockProvider: ({ task }, use) => withDisposal(mockProvider, use, () => task.result?.state === 'skip'),
  scriptedModel: ({ task }, use) => withDisposal(scriptedModel, use, () => task.result?.state === 'skip'),
})
