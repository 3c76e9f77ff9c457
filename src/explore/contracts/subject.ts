import type { Agent, World } from '../hosts/in-process/api.ts'

/** A tool in terms that any framework can take. */
export interface SubjectTool {
  name: string
  description: string
  /** JSON Schema for the arguments. It suits OpenAI's strict mode. */
  inputSchema: {
    type: 'object'
    properties: Record<string, { type: 'string' | 'number' }>
    required: string[]
    additionalProperties: false
  }
  /** Ask `world.ask` before running it. An agent with no approvals ignores this. */
  needsApproval: boolean
  /**
   * Already wrapped by `world.tool`. It checks nothing, because that is the agent's job.
   * Pass on the signal, or the framework's context that holds it, and a call that hangs ends when that is aborted.
   */
  execute(args: unknown, signal?: unknown): Promise<string>
}

/** The default export of a module for `tableread contracts`. `maxTurns` limits the model's replies to one message. */
export type Subject = (world: World, setup: { tools: SubjectTool[]; maxTurns: number }) => Agent | PromiseLike<Agent>
