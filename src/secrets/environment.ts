// Which variables hold secrets, and how a program under test is kept from them. The pytest plugin has the same rules in
// clients/python/src/tableread/_secrets.py, and test/secrets/variables.json holds both to them.
import { existsSync } from 'node:fs'
import { excerpt } from '../text/words.ts'

export type Environment = Readonly<Record<string, string | undefined>>

export const dummyKey = 'tableread-dummy'

const secretWord = /KEY|TOKEN|SECRET|PASS(WOR|W)D|PASSPHRASE|CREDENTIAL|_(PASS|PWD|PAT)(_?\d+)?$/
/** Words that only contain a secret's word, and keys that open nothing. */
const lookalike = new RegExp(
  'KEY(BOARD|MAP|RING|CHAIN|CLOAK|WORD|SPACE|TIMEOUT|_?VAULT)|(MON|TUR|HOT|HOC|VAL)KEY|TOKENI[SZ]|TIKTOKEN|SECRETAR|' +
    '(SORT|PARTITION|FOREIGN|CACHE|IDEMPOTENCY|GIT_CONFIG)_KEY',
  'g',
)
/** The variable tells of a secret, and does not hold it. */
const aboutSecret = /(PATH|FILE|DIR|_NAME|_TYPE|_HEADER|_PREFIX|_ALGORITHM|_BACKEND|_PROVIDER|_REGION|_MODE|_ENV)$/
const endsInSecret = /^(?!(.*_)?(MAX|MIN|NUM)_).*(KEY|TOKEN|SECRET|PASS(WOR|W)D|PASSPHRASE|_PASS|_PWD)(_?\d+)?$/
const toggle = /^(true|false|yes|no|on|off|none|null|auto|[01])$/i
const quantity = /^-?\d[\d_.,]*(k|m|ms|s|h|d)?$/i
const plainUrl = /^https?:\/\/(?!.*[A-Za-z\d]{20})[^?@]*$/
const keyPrefix = /^(sk-|xai-|gsk_|pplx-|hf_|AIza|gh[pousr]_)(?=.*[A-Za-z\d]{16})[\w-]{20,}$/
/** Extra headers often carry a gateway's key. */
const secretHeaders = /(auth|key|token|secret|cookie)[\w-]*"?\s*[:=]/i

function holdsHeaders(name: string, value: string): boolean {
  return /_HEADERS$/i.test(name) && (secretHeaders.test(value) || /OPENAI|ANTHROPIC|GEMINI/i.test(name))
}

/**
 * Whether a variable holds a secret: its name says key, token, secret or password, in any spelling, and its value is
 * no setting, such as `MAX_TOKENS=4096` or the path of a file. A provider's key is one under any name.
 */
export function isSecretVariable(name: string, given: string | undefined): boolean {
  const value = given?.trim()
  if (!value) return false
  if (keyPrefix.test(value) || holdsHeaders(name, value)) return true
  const upper = name.toUpperCase().replace(lookalike, '-')
  if (!secretWord.test(upper) || aboutSecret.test(upper) || toggle.test(value)) return false
  if (quantity.test(value)) return endsInSecret.test(upper)
  if (plainUrl.test(value)) return endsInSecret.test(upper)
  return !(/^(\.{0,2}|[A-Z]:)[\\/]./i.test(value) && existsSync(value))
}

export interface Dummied {
  env: Environment
  /** The names whose values the program does not get, sorted. */
  replaced: string[]
}

/**
 * The environment for a program under test. Each secret is replaced, so that a program which requires it still
 * starts, except those named in `passed`. Headers are removed, because a dummy would not parse as headers.
 */
export function withDummies(env: Environment, passed: readonly string[] = []): Dummied {
  const isReplaced = (name: string): boolean =>
    !passed.includes(name) && env[name] !== dummyKey && isSecretVariable(name, env[name])
  const replaced = Object.keys(env).filter(isReplaced).sort()
  const dummies = replaced.map((name) => [name, /_HEADERS$/i.test(name) ? undefined : dummyKey])
  return { env: { ...env, ...Object.fromEntries(dummies) }, replaced }
}

/** What to add to a failure, if any variable was replaced. */
export function replacedNote(replaced: readonly string[], how = '--env NAME'): string | undefined {
  if (replaced.length === 0) return undefined
  const names = replaced.map((name) => excerpt(name, 60)).join(', ')
  return replaced.length === 1
    ? `${names} was replaced by a dummy. If the program needs the real value, pass it on with ${how}.`
    : `These variables were replaced by dummies: ${names}. If the program needs a real value, pass it on with ${how}.`
}

const setAside = new Set<Environment>()

/** The variables of this process, with those that `replaceOwnSecrets` has set aside. */
export function ownVariables(): [name: string, value: string][] {
  return [process.env, ...setAside].flatMap((env) => Object.entries(env) as [string, string][])
}

/** Gives this process the dummies of `withDummies`, until `restore`. The real values are still masked meanwhile. */
export function replaceOwnSecrets(passed: readonly string[] = []): { replaced: string[]; restore(): void } {
  const { env, replaced } = withDummies(process.env, passed)
  const real = Object.fromEntries(replaced.map((name) => [name, process.env[name]]))
  setAside.add(real)
  for (const name of replaced) {
    if (env[name] === undefined) delete process.env[name]
    else process.env[name] = env[name]
  }
  return {
    replaced,
    restore() {
      if (setAside.delete(real)) Object.assign(process.env, real)
    },
  }
}
