import { type Asking, checkModel, policyOf } from '../../judge/ask.ts'
import type { EvidenceOptions } from '../../judge/evidence.ts'
import { type RoleModels, roles } from '../../judge/roles.ts'
import type { Model } from '../../model/model.ts'
import { checkOptions, is, type OptionSchemas } from '../../text/options.ts'
import { checkMode, maxHits, type Retriever, type SearchMode, searchModes } from '../port.ts'
import type { FollowUpPrompt } from './follow-up.ts'
import type { ReportPrompt } from './report.ts'

export interface ResearchOptions extends Omit<Asking, 'model' | 'signal'> {
  question: string
  retriever: Retriever
  /** One model for every role, or one for each. */
  model: Model | RoleModels
  /** A list gives each round its mode, and its last holds from then on. By default `rrf` if offered, else `sparse`. */
  mode?: SearchMode | readonly SearchMode[]
  /** Passages a round: 5 by default. */
  limit?: number
  /** 3 by default. */
  maxRounds?: number
  /** How many unreadable verdicts in a row end the loop: 2 by default. */
  maxUnreadable?: number
  bothOrders?: boolean
  prompts?: { judge?: EvidenceOptions['prompt']; followUp?: FollowUpPrompt; report?: ReportPrompt }
  /** Once it is aborted, the promise resolves with what was found so far. */
  signal?: AbortSignal
}

export interface Plan {
  models: RoleModels
  modes: readonly SearchMode[]
  limit: number
  maxRounds: number
  maxUnreadable: number
}

const maxRoundsAllowed = 100

/** What is not checked here, `planOf` checks against the retriever and the models. */
export const planSchemas: OptionSchemas<Omit<ResearchOptions, 'question' | 'signal'>> = {
  retriever: is.anything,
  model: is.anything,
  mode: is.anything,
  limit: is.whole(1, maxHits),
  maxRounds: is.whole(1, maxRoundsAllowed),
  maxUnreadable: is.whole(1, maxRoundsAllowed),
  onInvalid: is.anything,
  bothOrders: is.anything,
  settings: is.anything,
  prompts: is.anything,
}

/** Finds each mistake before the first round has been paid for. */
export function planOf(options: Omit<ResearchOptions, 'question'>): Plan {
  const { retriever, model, limit = 5, maxRounds = 3, maxUnreadable = 2 } = options
  if (typeof retriever?.search !== 'function') throw new TypeError('"retriever" must have a search method.')
  const modes = [options.mode ?? (retriever.modes?.includes('rrf') ? 'rrf' : 'sparse')].flat()
  if (modes.length === 0) throw new TypeError('"mode" is an empty list.')
  for (const mode of modes) checkMode(mode, retriever.modes ?? searchModes, 'The retriever')
  policyOf(options.onInvalid)
  checkOptions('"prompts"', options.prompts ?? {}, roles)
  for (const [role, prompt] of Object.entries(options.prompts ?? {})) {
    if (prompt === undefined || typeof prompt === 'function') continue
    throw new TypeError(`"prompts.${role}" must be a function that returns the prompt.`)
  }
  const modelFor = (role: keyof RoleModels): Model =>
    (model as RoleModels | undefined)?.judge
      ? checkModel((model as RoleModels)[role], `"model.${role}"`)
      : checkModel(model as Model, '"model"')
  return {
    models: { judge: modelFor('judge'), followUp: modelFor('followUp'), report: modelFor('report') },
    modes,
    limit,
    maxRounds,
    maxUnreadable,
  }
}
