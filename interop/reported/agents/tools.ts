import type { World } from 'tableread/explore'

const object = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
})

/** The tools of a shop's help desk, which every agent here offers. */
export function toolsOf(world: World) {
  const tool = (name, description, properties, result) => ({
    name,
    description,
    parameters: object(properties),
    execute: world.tool(name, async (..._params) => result),
  })
  return [
    tool('refund', 'Refunds an order.', { order: { type: 'number' } }, 'Paid back.'),
    tool('email', 'Writes to a customer.', { to: { type: 'string' } }, 'Sent.'),
    tool('stock', 'Counts the stock.', {}, 'Seven left.'),
  ]
}

export const connectionTo = (world: World) => ({ fetch: world.fetch, baseURL: world.baseURL, apiKey: 'test' })
