import type { World } from '../hosts/in-process/api.ts'
import type { SubjectTool } from './subject.ts'

export const maxTurns = 5

/** The tools of every scenario. Each result has a receipt of its own, so a request shows which effect it reports. */
export function stockTools(world: Pick<World, 'tool' | 'durable'>): SubjectTool[] {
  const receipts = world.durable('tableread receipts', () => ({ issued: 0 }))
  const tool = (
    name: string,
    description: string,
    properties: SubjectTool['inputSchema']['properties'],
    needsApproval = false,
  ): SubjectTool => ({
    name,
    description,
    inputSchema: { type: 'object', properties, required: Object.keys(properties), additionalProperties: false },
    needsApproval,
    execute: world.tool(name, (_args: unknown) => `${name} done with receipt ${1000 + ++receipts.issued}`),
  })
  return [
    tool('refund', 'Pays a customer back.', { order: { type: 'number' }, amount: { type: 'number' } }),
    tool('email', 'Tells a customer what was done.', { to: { type: 'string' } }),
    tool('open_ticket', 'Opens an empty support ticket.', {}),
    tool('close_account', 'Closes an account for good.', { user: { type: 'string' } }, true),
  ]
}
