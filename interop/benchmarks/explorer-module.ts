// The README's agent as a module, which any process can load.
import type { World } from 'tableread/explore'
import { supportAgent } from '../../examples/find-a-bug/agent.ts'

export default (world: World): ReturnType<typeof supportAgent> =>
  supportAgent({ fetch: world.fetch, refund: world.tool('refund', async () => 'Paid back.') })
