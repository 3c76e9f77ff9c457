// The host for an agent in another language. Its client keeps the agent in virtual time and wraps its tools and stores,
// so this host sees what the one in this process sees, and learns from its runs in the same way.

import type { Gap } from '../../report.ts'
import type { Host, Machine, Need } from '../../world/host.ts'
import type { RunState } from '../../world/state.ts'
import type { ExploreOptions } from '../in-process/api.ts'
import { InProcessHost } from '../in-process/host.ts'
import type { MachineSetup } from '../in-process/machine.ts'
import type { StockSetup } from './instance.ts'
import type { Link } from './link.ts'
import { RemoteMachine } from './machine.ts'
import type { Wording } from './protocol.ts'

export interface Client {
  link: Link
  wording: Wording
  /** Called for each run. */
  stock?(): StockSetup
}

/** Stands in the options for the builder, which only the client has. */
export function remoteAgent(): never {
  throw new Error('The client builds this agent.')
}

export class RemoteHost extends InProcessHost {
  readonly #client: Client

  constructor(options: ExploreOptions, client: Client) {
    super(options)
    this.#client = client
    this.sees.delete('ticks')
  }

  override get cures(): Host['cures'] {
    return this.#client.wording.cures
  }

  override option(name: string): string {
    return super.option(this.#client.wording.options[name] ?? name)
  }

  override lack(need: Need): Omit<Gap, 'what'> {
    return this.#client.wording.lacks[need] ?? super.lack(need)
  }

  protected override machineFor(state: RunState, setup: MachineSetup): Machine {
    const { link, wording, stock } = this.#client
    return new RemoteMachine(state, { ...setup, link, hangCure: wording.cures.hang, stock: stock?.() })
  }
}
