import type { CommandExit } from '../../process/run-command.ts'
import type { Environment } from '../../secrets/environment.ts'
import type { TrialError } from '../errors.ts'
import type { Trial } from '../results/format.ts'
import type { Output } from '../sandbox/output.ts'
import type { Account, Sandbox } from '../sandbox/sandbox.ts'
import type { Task } from '../tasks/task.ts'
import type { Endpoint, OpenEndpoint } from './endpoint.ts'

/** What an agent has for one trial. */
export interface Assignment {
  task: Task
  sandbox: Sandbox
  account: Account
  /** To lay over the account's. */
  env: Environment
  endpoint: Endpoint | undefined
  output: Output
  /** The time is up, or the eval was interrupted. */
  signal: AbortSignal
}

export interface Ending {
  ended: 'normally' | 'abnormally' | 'stopped'
  detail: string
  /** From an agent that knows more than its requests show. */
  tools?: Trial['tools']
  outage?: TrialError
  /** What a command says of a model that it reaches by itself. */
  claimedOutage?: TrialError
  /** Its last request failed for what the model wrote, which a transcript cannot tell from an outage. */
  isModelsFault?: boolean
}

export interface Agent {
  /** A command reaches its model from inside the sandbox, so it cannot be taken off the network. */
  needsNetwork: boolean
  openEndpoint?: OpenEndpoint
  work(assignment: Assignment): Promise<Ending>
}

export function endingOf({ aborted, exitCode, signal }: CommandExit): Ending {
  if (aborted) return { ended: 'stopped', detail: 'was stopped' }
  const detail = exitCode === undefined ? `was ended by ${signal}` : `exited with ${exitCode}`
  return { ended: exitCode === 0 ? 'normally' : 'abnormally', detail }
}
