// Checks the options of a program's search, and chooses its driver. The command line and the function share this.

import { split } from 'shlex'
import * as v from 'valibot'
import { agentNames, presets } from '../../../bench/command/agents.ts'
import { maxJobs } from '../../../process/slots.ts'
import { checkNames, is, type OptionSchemas } from '../../../text/options.ts'
import { excerpt, messageOf } from '../../../text/words.ts'
import { faultKinds } from '../../moves/faults.ts'
import { checkSearchOptions, searchSchemas } from '../in-process/options.ts'
import { CommandDriver } from '../process/command.ts'
import { type Driver, OptionError } from '../process/driver.ts'
import { ServerDriver } from '../process/server.ts'
import type { CommandLine, ProgramOptions } from './api.ts'

/** How the user spells an option. */
export type Spelling = (name: string) => string

const maxWaitSeconds = 86_400

const commandLine = v.message(v.union([v.string(), v.array(v.string())]), 'a string, or a list of strings')

const programSchemas: OptionSchemas<ProgramOptions> = {
  ...searchSchemas,
  command: commandLine,
  acp: is.boolean,
  resume: commandLine,
  cancelSignal: is.oneOf(['SIGINT', 'SIGTERM', 'SIGHUP']),
  url: is.string,
  body: is.anything,
  agent: is.string,
  protocol: is.string,
  workspace: is.string,
  ignore: is.strings,
  env: v.message(
    v.union([v.array(v.string()), v.record(v.string(), v.string())]),
    'a list of names, or an object of strings',
  ),
  faults: is.strings,
  jobs: is.whole(1, maxJobs),
  timeoutSeconds: is.positive(maxWaitSeconds),
  stallSeconds: is.positive(maxWaitSeconds),
}

function wordsOf(line: CommandLine, name: string): readonly string[] {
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
  checkSearchOptions(options, programSchemas)
  const { agent, protocol } = options
  checkNames('explore', 'fault', options.faults ?? [], faultKinds)
  checkNames('explore', 'agent', agent ? [agent] : [], agentNames)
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
