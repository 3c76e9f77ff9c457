import type { CapturedRequest } from '../../bench/script/request.ts'
import type { Traits } from '../../bench/wire/definition.ts'
import { commonest, definitions } from '../../bench/wire/protocols.ts'

/** A model that is called in process has no wire, and can be given whatever the commonest one carries. */
const inProcess: Traits = { ...definitions[commonest].traits, hasKeepAlives: false }

export function traitsOf({ protocol }: Pick<CapturedRequest, 'protocol'>): Traits {
  return protocol === 'model' ? inProcess : definitions[protocol].traits
}

/** The wait that a rate limit asks for: none, where the provider names none and its clients could not read one. */
export function waitAskedOf(request: Pick<CapturedRequest, 'protocol'>, waitMs: number): number {
  return traitsOf(request).asksForWaits === false ? 0 : waitMs
}
