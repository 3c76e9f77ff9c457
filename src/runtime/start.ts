import { isDeepStrictEqual } from 'node:util'
import type { Item } from '../model/items.ts'
import { checkOptions } from '../text/options.ts'
import { excerpt } from '../text/words.ts'
import type { Fact, Message } from './core/facts.ts'
import { RuntimeError } from './errors.ts'
import { checkedHistory, checkedInput, frozenJson } from './messages.ts'
import { newInstance } from './screening.ts'
import type { Session } from './session.ts'

export interface StartOptions {
  /**
   * Starting the same id twice gives one run. Input that the run has already been given is not added again, so a request
   * may be retried. Other input is sent to it. Another `context` or `history` is refused.
   */
  id?: string
  /** JSON that is stored with the run and given to its tools. The model never sees it. */
  context?: unknown
  /** An earlier conversation to go on from. */
  history?: readonly Item[]
}

function refuseAnother(runId: string, option: string, given: unknown, stored: unknown): void {
  if (given === undefined || isDeepStrictEqual(given, stored)) return
  const problem = `There is already a run "${excerpt(runId)}", with another ${option}, and a run's ${option} never changes.`
  throw new RuntimeError('run_exists', `${problem} Leave out "${option}" to go on with that run, or give a new id.`)
}

/** Sees that the run exists and has been given `input`, once. `onFound` is called first if it existed. */
export async function startRun(
  session: Session,
  input: Message,
  options: Omit<StartOptions, 'id'>,
  onFound: () => void,
): Promise<Message> {
  const { journal } = session
  checkOptions('start', options, ['id', 'context', 'history'])
  const content = checkedInput(input)
  const context = frozenJson(options.context, 'The context')
  const history = options.history && checkedHistory(options.history)
  let imported: readonly Item[] = []
  let hasInput = false
  journal.onForeign = (facts: readonly Fact[]) => {
    for (const fact of facts) {
      if (fact.type === 'created') imported = fact.history ?? []
      hasInput ||= fact.type === 'input' && isDeepStrictEqual(fact.content, content)
    }
  }
  if (await session.create({ instance: newInstance(), context, history }, content)) return content
  refuseAnother(journal.runId, 'context', context, journal.state.context)
  refuseAnother(journal.runId, 'history', history, imported)
  onFound()
  // Asked again if another process writes first, so two retries at once add it once.
  if (!hasInput) await session.send(() => (hasInput ? undefined : content))
  return content
}
