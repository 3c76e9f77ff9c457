// Which variables hold secrets, and how a program under test is kept from them. The pytest plugin has the same rules in
// clients/python/src/tableread/_secrets.py, and test/secrets/variables.json holds both to them.
import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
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
const aboutSecret = new RegExp(
  '(PATH|FILE|DIR|TOKEN_MODEL|_(NAME|TYPE|HEADER|PREFIX|ALGORITHM|BACKEND|PROVIDER|REGION|MODE|ENV|COLUMN|FIELD|' +
    'ENCODING|FORMAT|SIZE|SCOPES?|AUDIENCE|ISSUER|EXPIRES_IN))$',
)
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

/** A host with a dot in its name is neither this machine nor a service beside it, such as `postgres` in CI. */
const remoteUrl =
  /:\/\/(?:[^\s/]*@)?(?!127\.|0\.0\.0\.0|host\.docker\.internal|[\w.-]*\.localhost\b)[\w-]+\.[^\s/@]*(?:[\s/]|$)/i
/** A value that begins with `$` is still to be filled in by a loader. */
const urlCredential =
  /(:\/\/[^\s:/@]*:)(?!\$)[^\s/?#]+(?=@)|([?&;](?:[\w-]*(?:api[-_]?key|token|secret|password)|key|sig)=)(?!\$)[^\s&;#]+/gi

/** What a program under test gets for this value. */
function dummyFor(name: string, value: string | undefined): string | undefined {
  // A dummy would not parse as headers.
  if (isSecretVariable(name, value)) return /_HEADERS$/i.test(name) ? undefined : dummyKey
  // A proxy's password opens no account, and a launcher such as npx needs it.
  if (!value || /PROXY$/i.test(name) || !remoteUrl.test(value)) return value
  return value.replace(urlCredential, `$1$2${dummyKey}`)
}

const envFiles = ['.env', '.env.local', '.env.development', '.env.production']

/** The variables in a folder's `.env` files. One that cannot be read here cannot be read by the program either. */
export function variablesInFiles(folder: string): [name: string, value: string][] {
  return envFiles.flatMap((name) => {
    const path = join(folder, name)
    try {
      // It may be a virtual environment, or a password manager's pipe.
      if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return []
      return Object.entries(parseEnv(new TextDecoder().decode(readFileSync(path)))) as [string, string][]
    } catch {
      return []
    }
  })
}

export interface DummyEnvironment {
  env: Environment
  /** The names whose values the program does not get, sorted. */
  replaced: string[]
}

/**
 * The environment for a program under test. Each secret is replaced, so that a program which requires it still
 * starts, except those named in `passed`. The URL of another machine loses only its password or key.
 * The secrets in the `.env` files of `folder` get a dummy too, since loaders leave a variable that is set alone.
 */
export function withDummies(env: Environment, passed: readonly string[] = [], folder?: string): DummyEnvironment {
  const inFiles = folder === undefined ? [] : variablesInFiles(folder).filter(([name]) => env[name] === undefined)
  const dummies = Object.fromEntries(
    [...Object.entries(env), ...inFiles].flatMap(([name, value]) => {
      const dummy = passed.includes(name) ? value : dummyFor(name, value)
      return dummy === value ? [] : [[name, dummy]]
    }),
  )
  return { env: { ...env, ...dummies }, replaced: Object.keys(dummies).sort() }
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

/** By name and value, so that a later value does not unmask an earlier one. */
const heldElsewhere = new Map<string, [name: string, value: string]>()

/** From now on, the secrets among another process's variables are masked as those of this one are. */
export function maskAlso(env: Readonly<Record<string, string>>): void {
  for (const [name, value] of Object.entries(env)) heldElsewhere.set(`${name}=${value}`, [name, value])
}

/** The variables of this process, with those that `replaceOwnSecrets` has set aside and those given to `maskAlso`. */
export function ownVariables(): [name: string, value: string][] {
  const own = [process.env, ...setAside].flatMap((env) =>
    Object.entries(env).map(([name, value = '']): [string, string] => [name, value]),
  )
  return [...own, ...heldElsewhere.values()]
}

/** Gives this process the dummies of `withDummies`, until `restore`. The real values are still masked meanwhile. */
export function replaceOwnSecrets(passed: readonly string[] = []): { replaced: string[]; restore(): void } {
  const { env, replaced } = withDummies(process.env, passed, '.')
  const real = Object.fromEntries(replaced.map((name) => [name, process.env[name]]))
  setAside.add(real)
  const setFrom = (source: Environment): void => {
    for (const name of replaced) {
      if (source[name] === undefined) delete process.env[name]
      else process.env[name] = source[name]
    }
  }
  setFrom(env)
  return {
    replaced,
    restore() {
      if (setAside.delete(real)) setFrom(real)
    },
  }
}
