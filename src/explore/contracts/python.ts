// An agent in a Python file. This time the engine is the parent: it starts the client, and makes the searches itself.

import { spawn } from 'node:child_process'
import { masker } from '../../secrets/masker.ts'
import { maskedStream } from '../../secrets/stream.ts'
import { messageOf } from '../../text/words.ts'
import type { ExploreOptions, World } from '../hosts/in-process/api.ts'
import { searchInProcess } from '../hosts/in-process/search.ts'
import { RemoteHost, remoteAgent } from '../hosts/remote/host.ts'
import type { StockSetup } from '../hosts/remote/instance.ts'
import { Link } from '../hosts/remote/link.ts'
import type { Message } from '../hosts/remote/protocol.ts'
import type { Ability } from './scenarios.ts'
import { type HostedSubject, SubjectError } from './scorecard.ts'
import { maxTurns, stockTools } from './tools.ts'

const cure = 'Run the "tableread" command of the Python environment that has your agent, or set TABLEREAD_PYTHON.'

/** The client wraps the tools, so here they are bare. `notice` is told of each ability that a run shows. */
function stockOfARun(notice: (ability: Ability) => void = () => {}): StockSetup {
  const tools = stockTools({ tool: ((_, fn) => fn) as World['tool'], durable: (_, create) => create() })
  return {
    setup: { tools, maxTurns },
    bodyOf: (name) => tools.find((tool) => tool.name === name)?.execute,
    watch(message) {
      if (message.type === 'ask') notice('approval')
      if (message.type !== 'ready') return
      for (const ability of ['resume', 'steer', 'cancel'] as const) if (message.can.includes(ability)) notice(ability)
    },
  }
}

/** The client ends when its stdin closes, as it does with this process. */
export async function startPython(path: string): Promise<HostedSubject> {
  const python = process.env.TABLEREAD_PYTHON || 'python3'
  const child = spawn(python, ['-m', 'tableread._explore.contracts', path])
  child.stderr.on('data', maskedStream((chunk) => process.stderr.write(chunk), masker()).write)
  child.stdin.on('error', () => {})
  const loaded = Promise.withResolvers<Message>()
  const link = new Link(child.stdout, child.stdin, loaded.resolve)
  link.ended.catch(() => {})
  const ended = new Promise<never>((_, reject) => {
    child.on('error', (error) => reject(new SubjectError(`Python could not be started: ${error.message}. ${cure}`)))
    child.on('close', (status) => reject(new SubjectError(`${python} has ended with status ${status}. ${cure}`)))
  })
  const job = await Promise.race([loaded.promise, ended])
  if (job.type !== 'subject') throw new SubjectError(`The client sent "${job.type}" in place of "subject".`)
  if (job.error) throw new SubjectError(job.error.message)
  return {
    search(options, extras, notice) {
      let plays = 0
      // A sync agent shows itself only when it is called, so in the very first run it may claim a cancel.
      const stock = (): StockSetup => stockOfARun(plays++ > 0 ? notice : undefined)
      const hostFor = (given: ExploreOptions): RemoteHost =>
        new RemoteHost(given, { link, wording: job.wording, stock })
      const searching = searchInProcess({ ...options, agent: remoteAgent }, { ...extras, hostFor }).catch((cause) => {
        throw 'ref' in Object(cause)
          ? new SubjectError(`Building the agent failed: ${messageOf(cause)}`, { cause })
          : cause
      })
      return Promise.race([searching, ended])
    },
  }
}
