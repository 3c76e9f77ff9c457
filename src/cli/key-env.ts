import { Option } from 'commander'
import { UsageError } from './exit.ts'

export function keyEnvOption(flag = '--key-env'): Option {
  return new Option(`${flag} <name>`, "the variable that holds the key; a provider's own goes to no other host unasked")
}

/** The key in the variable that `--key-env` names, if it was given. */
export function keyIn(name: string | undefined, flag = '--key-env'): string | undefined {
  if (name === undefined) return undefined
  const key = process.env[name]?.trim()
  if (key) return key
  // What was typed may be the key itself.
  if (/^[A-Z_][A-Z\d_]*$/.test(name)) throw new UsageError(`${flag} names ${name}, which is not set or is empty.`)
  throw new UsageError(`${flag} takes the name of a variable that is set, such as OPENAI_API_KEY, and not the key.`)
}
