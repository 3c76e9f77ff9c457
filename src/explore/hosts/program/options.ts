// Checks the options of a program's search, and chooses its driver. The command line and the function share this.

import { split } from 'shlex'
import { agentNames, presets } from '../../../bench/command/agents.ts'
import { excerpt, messageOf } from '../../../text/words.ts'
import { faultKinds } from '../../moves/faults.ts'
import { checkSearchOptions, demandKnown, demandStrings, demandType } from '../in-process/options.ts'
import { CommandDriver } from '../process/command.ts'
import { type Driver, OptionError } from '../process/driver.ts'
import { ServerDriver } from '../process/server.ts'
import type { CommandLine, ProgramOptions } from './api.ts'

/** How the user spells an option. */
export type Spelling = (name: string) => string

const ownNames = [
  ...['command', 'resume', 'cancelSignal', 'url', 'body', 'protocol', 'workspace', 'ignore', 'env', 'faults'],
  ...['acp', 'jobs', 'timeoutSeconds', 'stallSeconds'],
]
const mostJobs = 64
const longestSeconds = 86_400

function wordsOf(line: CommandLine, name: string): readonly string[] {
  if (typeof line !== 'string') demandStrings(line, name)
  let words: readonly string[]
  try {
    words = typeof line === 'string' ? split(line) : line
  } catch (error) {
    throw new OptionError(`${name} cannot be split into words: ${messageOf(error)}.`)
  }
  if (!words?.[0]) throw new OptionError(`${name} is empty.`)
  const operator = typeof line === 'string' && words.find((word) => /^(\|\|?|&&|;|[<>]|>>)$/.test(word))
  if (operator)
    throw new OptionError(`${name} has "${operator}", but no shell runs it. Put the steps in a script of their own.`)
  return words
}

export function checkProgramOptions(options: ProgramOptions, spell: Spelling): void {
  checkSearchOptions(options, ownNames)
  const { agent, protocol, env, jobs = 1, cancelSignal = 'SIGINT' } = options
  for (const name of ['url', 'workspace', 'agent'] as const) demandType(options[name], 'string', `"${name}"`)
  for (const name of ['ignore', 'faults'] as const) demandStrings(options[name], name)
  demandStrings(typeof env === 'object' ? Object.values(env) : env, 'env')
  demandKnown(options.faults ?? [], faultKinds, 'fault')
  demandKnown(agent ? [agent] : [], agentNames, 'agent')
  demandKnown([cancelSignal], ['SIGINT', 'SIGTERM', 'SIGHUP'], 'cancel signal')
  if (!Number.isInteger(jobs) || jobs < 1 || jobs > mostJobs)
    throw new RangeError(`"jobs" must be a whole number from 1 to ${mostJobs}.`)
  for (const name of ['timeoutSeconds', 'stallSeconds'] as const) {
    const seconds = options[name] ?? 1
    if (typeof seconds !== 'number' || !(seconds > 0 && seconds <= longestSeconds))
      throw new RangeError(`"${name}" must be a number above 0 and up to ${longestSeconds}.`)
  }
  if (options.workspace === '') throw new OptionError(`${spell('workspace')} is empty.`)
  if (protocol && !agent)
    throw new OptionError(`${spell('protocol')} needs ${spell('agent')}. Any other program chooses by its own client.`)
  if (protocol && agent && !presets[agent].protocols.includes(protocol))
    throw new OptionError(
      `${agent} does not speak ${excerpt(protocol)}. Choose from ${presets[agent].protocols.join(', ')}.`,
    )
}

function commandOf({ command = [], acp, agent }: ProgramOptions, spell: Spelling): CommandLine {
  if (command.length > 0 || !acp) return command
  if (!agent) throw new OptionError(`${spell('acp')} needs the agent's command, or ${spell('agent')}.`)
  const own = presets[agent].acp?.command
  if (!own) throw new OptionError(`${agent} has no ACP command of its own. Give the command of an adapter.`)
  return own
}

export async function driverFor(options: ProgramOptions, spell: Spelling): Promise<Driver> {
  const { url, body, agent, cancelSignal, jobs } = options
  const command = wordsOf(commandOf(options, spell), 'The command')
  const refuse = (names: (keyof ProgramOptions)[], why: string): void => {
    const given = names.find((name) => options[name] !== undefined)
    if (given) throw new OptionError(`${spell(given)} ${why}.`)
  }
  if (options.acp) {
    refuse(
      ['url', 'body', 'resume', 'cancelSignal'],
      `does not go with ${spell('acp')}, which has messages for all that`,
    )
    const { AcpDriver } = await import('../acp/driver.ts')
    return new AcpDriver({ command, agent })
  }
  if (url !== undefined) {
    refuse(['resume', 'cancelSignal'], `does not go with ${spell('url')}: a server is hung up on, and started again`)
    return new ServerDriver({ command, url, body, jobs, spell })
  }
  refuse(['body'], `needs ${spell('url')}`)
  const resume = options.resume === undefined ? undefined : wordsOf(options.resume, spell('resume'))
  if (resume && !resume.some((word) => word.includes('{message}')))
    throw new OptionError(`${spell('resume')} needs {message} where the message goes, as in 'node cli.mjs {message}'.`)
  const driver = new CommandDriver({ command, resume, cancelSignal, agent, option: spell })
  if (driver.bringsInput) refuse(['input'], 'needs {message} in the command, where the first message goes')
  return driver
}
