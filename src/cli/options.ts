import { InvalidArgumentError, Option } from 'commander'
import { agentNames } from '../bench/command/agents.ts'
import { variablesInFiles } from '../secrets/environment.ts'
import { UsageError } from './exit.ts'

const maxTimeoutSeconds = 86_400

/** The closing section of a command's help. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`
}

export function agentOption(): Option {
  const option = new Option('--agent <name>', 'point this coding agent at tableread, through a scratch configuration')
  return option.choices(agentNames).argParser(inAnyCase(agentNames))
}

export function timeoutOption(defaultSeconds: number): Option {
  return new Option('--timeout <seconds>', 'end the command and fail after this long')
    .default(defaultSeconds)
    .argParser((typed) => {
      const seconds = Number(typed)
      if (seconds > 0 && seconds <= maxTimeoutSeconds) return seconds
      throw new InvalidArgumentError(`Give a number of seconds above 0 and up to ${maxTimeoutSeconds}.`)
    })
}

/** Gives the names as a list. Its errors repeat nothing but a plain name, because what was typed may be the secret. */
export function envOption(): Option {
  const description = 'pass this variable on as it is, and not as a dummy (repeatable)'
  return new Option('--env <name>', description).argParser((name, names: string[] = []) => {
    if (name in process.env || variablesInFiles('.').some(([known]) => known === name)) return [...names, name]
    if (/^[A-Z_][A-Z\d_]*$/.test(name)) throw new UsageError(`--env names ${name}, which is not set.`)
    throw new UsageError(
      '--env takes only the name of a variable that is set, as in: NAME=value tableread … --env NAME',
    )
  })
}

export function wholeNumber(min: number, max: number): (typed: string) => number {
  return (typed) => {
    if (/^\d+$/.test(typed) && Number(typed) >= min && Number(typed) <= max) return Number(typed)
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`)
  }
}

export const parsePort = wholeNumber(0, 65_535)

export function inAnyCase(choices: readonly string[]): (typed: string) => string {
  return (typed) => {
    if (choices.includes(typed.toLowerCase())) return typed.toLowerCase()
    throw new InvalidArgumentError(`Choose from ${choices.join(', ')}.`)
  }
}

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
