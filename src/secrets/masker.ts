// The one masker. It finds the spans of a text that are secret, by four means, and writes `[masked]` over them:
//
// - values: secret variables and URLs' passwords, in this process and in `.env` files, and keys that it is given
// - shapes: providers' keys, tokens and private keys
// - places: a URL's password, a bearer token, and a variable or field whose name says that it is a secret
// - the user's own patterns, from TABLEREAD_MASK
//
// Mask what is written for people or files, before it is cut short. Never mask what a check compares.
import { isObject, parseObject } from '../model/fields.ts'
import { printable } from '../text/words.ts'
import { isSecretVariable, ownVariables, variablesInFiles } from './environment.ts'
import {
  assignment,
  isStandIn,
  keyShapes,
  providerErrorShapes,
  secretPlaces,
  typedShapes,
  unfinishedShape,
} from './shapes.ts'
import { merged, type Span, Values } from './values.ts'

export const masked = '[masked]'

/** TABLEREAD_MASK cannot be read. Nothing is written unmasked in that case. */
export class MaskError extends Error {
  override readonly name = 'MaskError'
}

function usersPatterns(): RegExp[] {
  return (process.env.TABLEREAD_MASK ?? '').split(/\r?\n/).flatMap((line, index) => {
    try {
      return line.trim() === '' ? [] : new RegExp(line.trim(), 'dgm')
    } catch (error) {
      // The pattern is not repeated, because it may be the secret itself.
      const reason = (error as Error).message.split(': ').at(-1)
      throw new MaskError(
        `Line ${index + 1} of TABLEREAD_MASK is not a regular expression: ${reason}. ` +
          'Put a backslash before a mark that stands for itself.',
      )
    }
  })
}

/** A word or a short number, such as the key "ollama", would match ordinary text. */
const isOrdinary = (value: string): boolean =>
  /^(?:.{0,4}|[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|\d{1,7})$/.test(value) || isStandIn(value)

/** A field by which our formats tell their variants apart. */
function isTag(name: string, value: unknown): boolean {
  const isWord = typeof value === 'string' && /^[a-z_-]{1,20}$/.test(value)
  return isWord && /^(?:format|type|kind|role|protocol|outcome|status|reason|how)$/.test(name)
}

/** Most texts have no match, and `matchAll` would copy the pattern for each. */
function matchesOf(pattern: RegExp, text: string): Iterable<RegExpExecArray> {
  return text.search(pattern) < 0 ? [] : text.matchAll(pattern)
}

function spanOf(match: RegExpExecArray): Span {
  return match.indices?.groups?.secret ?? [match.index, match.index + match[0].length]
}

/** It knows the environment as it was when the masker was made. */
export class Masker {
  readonly #values = new Values()
  readonly #added = new Set<string>()
  readonly #patterns = [...keyShapes, ...usersPatterns()]

  constructor(keys: Iterable<string | undefined> = []) {
    for (const [name, value] of [...ownVariables(), ...variablesInFiles('.')]) this.addVariable(name, value)
    for (const key of keys) this.add(key)
  }

  /** Masks this key from now on, unless it is a stand-in such as "test". */
  add(given: string | undefined): void {
    const key = given?.trim()
    if (!key || this.#added.has(key) || (isOrdinary(key) && (key.length < 8 || isStandIn(key)))) return
    this.#added.add(key)
    this.#values.add(key)
    // A list of keys, a header or a private key may be shown in part, or with a number before each line.
    for (const part of key.split(/[\s,;"']+/)) {
      if (part !== key && part.length >= 16 && /\d|^[\w+/]{32}/.test(part)) this.#values.add(part)
    }
  }

  /** Masks what is secret in a variable that is not this process's own. */
  addVariable(name: string, given: string): void {
    const value = given.trim()
    for (const [, password = ''] of value.matchAll(/:\/\/[^\s:/@]{0,200}:(\S{1,500})@/g)) {
      this.add(password)
      this.add(new URLSearchParams(`=${password.replace(/[&+]/g, encodeURIComponent)}`).get('') as string)
    }
    // A token may stand in place of the user.
    for (const [, token] of value.matchAll(/:\/\/(?=[\w-]{0,200}\d)([\w-]{16,200})(?::|:x-oauth-basic)?@/g))
      this.add(token)
    // As in a URL's query, a connection string, a list of headers or JSON.
    const fields = [/(?:^|[?&;,\s])([\w-]{1,80})=([^&;,\s]+)/g, /"([\w-]{4,80})": ?"([^"]+)"/g]
    for (const [, field = '', inner = ''] of fields.flatMap((pattern) => [...value.matchAll(pattern)])) {
      if (isSecretVariable(field, inner) || field === 'sig') this.add(inner)
    }
    if (!isSecretVariable(name, value)) return
    // People choose words as passwords. A word under the name of a key is a setting or a stand-in.
    if (!isOrdinary(value) || /pass|pwd|secret/i.test(name)) this.add(value)
    if (isOrdinary(value) && !isStandIn(value)) this.#values.add(value, `${name}=`)
  }

  /** In order and apart. */
  spansIn(text: string, more: readonly RegExp[] = []): Span[] {
    const spans = this.#values.spansIn(text)
    for (const pattern of [...this.#patterns, ...more]) {
      for (const match of matchesOf(pattern, text)) if (match[0] !== '') spans.push(spanOf(match))
    }
    for (const pattern of [...secretPlaces, assignment]) {
      for (const match of matchesOf(pattern, text)) {
        const { name, secret = '' } = match.groups ?? {}
        if (!isStandIn(secret) && (!name || isSecretVariable(name, secret))) spans.push(spanOf(match))
      }
    }
    return merged(spans)
  }

  /** Whether the text stops where a secret seems to have begun. */
  isCutShort(text: string): boolean {
    return unfinishedShape.test(text.slice(-1000)) || this.#values.isCutShort(text)
  }

  text(text: string, more: readonly RegExp[] = []): string {
    return covered(text, this.spansIn(text, more))
  }

  /**
   * A copy of JSON data with every string masked. So are the names of fields, unless they are plain words. Tags stay, so
   * that the data can still be read whatever the user's patterns are.
   */
  data<Data>(data: Data): Data {
    const nameOf = (name: string): string => (/^[a-z_]{0,20}$/i.test(name) ? name : this.text(name))
    const copy = (value: unknown): unknown => {
      if (typeof value === 'string') return this.text(value)
      if (Array.isArray(value)) return value.map(copy)
      if (!isObject(value) || typeof value.toJSON === 'function' || ArrayBuffer.isView(value)) return value
      return Object.fromEntries(
        Object.entries(value).map(([name, inner]) => [nameOf(name), isTag(name, inner) ? inner : copy(inner)]),
      )
    }
    return copy(data) as Data
  }

  /** As `text`, except that a text which is JSON stays JSON. */
  textOrJson(text: string): string {
    if (!/^\s*[[{]/.test(text) || !parseObject(`{"whole":${text}}`)) return this.text(text)
    let [result, done, opening] = ['', 0, -1]
    for (const { 0: mark, index } of text.matchAll(/\\.|"/g)) {
      if (mark !== '"') continue
      const real: string = opening < 0 ? '' : JSON.parse(text.slice(opening, index + 1))
      const shown = real && this.text(real)
      if (shown !== real)
        [result, done] = [result + text.slice(done, opening) + printable(JSON.stringify(shown)), index + 1]
      opening = opening < 0 ? index : -1
    }
    return result + text.slice(done)
  }

  /** For what a provider or its client says of a failure. It also hides whatever might be a key. */
  providerError(message: string): string {
    return this.text(message.slice(0, 10_000), providerErrorShapes)
  }

  /** For a message that repeats what the user typed, which may be a connection string in the wrong place. */
  typed(message: string): string {
    return this.text(message, typedShapes)
  }

  /** For a command line. It also hides the value of an option such as `--api-key`. */
  words(words: readonly string[]): string[] {
    const isSecret = (name: string, value: string): boolean => isSecretVariable(name.replaceAll('-', '_'), value)
    return words.map((word, at) => {
      const before = words[at - 1] ?? ''
      if (/^--?[\w-]+$/.test(before) && !word.startsWith('--') && isSecret(before, word)) return masked
      const [, name, value = ''] = /^([\w-]+)=(.*)$/s.exec(word) ?? []
      return name && isSecret(name, value) ? `${name}=${masked}` : this.typed(word)
    })
  }
}

/** The text from `from` to `to`, with the mask in place of each span. */
export function covered(text: string, spans: readonly Span[], from = 0, to = text.length): string {
  let [result, at] = ['', from]
  for (const [start, end] of spans) {
    if (end <= at || start >= to) continue
    result += text.slice(at, Math.max(at, start)) + masked
    at = end
  }
  return result + text.slice(at, Math.max(at, to))
}

let shared: { variables: string; masker: Masker } | undefined

/** A masker for the environment as it is now. It is shared, so make a `new Masker()` to add keys. */
export function masker(): Omit<Masker, 'add' | 'addVariable'> {
  const variables = ownVariables().join('\0')
  if (shared?.variables !== variables) shared = { variables, masker: new Masker() }
  return shared.masker
}
