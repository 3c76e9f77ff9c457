import { refuseLossy } from '../../text/exact-json.ts'
import { excerpt, messageOf } from '../../text/words.ts'
import type { Passage } from '../port.ts'

const maxIdLength = 1000
const maxTextLength = 1_000_000
/** Providers limit the tokens of a whole request, as well as the number of its texts. */
const maxBatch = { passages: 100, characters: 100_000 }

function isId(id: unknown): boolean {
  return typeof id === 'string' && id !== '' && id.length <= maxIdLength && id.isWellFormed()
}

export function checkIds(name: string, ids: readonly string[]): void {
  if (!Array.isArray(ids) || !ids.every(isId)) throw new TypeError(`${name} must be a list of passage ids.`)
}

function checked(passage: Passage, index: number): Required<Passage> {
  if (!isId(passage?.id)) throw new TypeError(`passages[${index}] needs an "id": text of 1 to 1,000 characters.`)
  const { id, text, metadata = {}, links = [] } = passage
  const subject = `passages[${index}] ("${excerpt(id)}")`
  if (typeof text !== 'string' || text.trim() === '') throw new TypeError(`${subject} has no "text".`)
  if (text.length > maxTextLength) throw new TypeError(`${subject} is longer than 1,000,000 characters. Split it.`)
  checkIds(`The "links" of ${subject}`, links)
  try {
    const json = JSON.stringify(metadata, refuseLossy)
    if (!json.startsWith('{')) throw new Error('it is of another type')
    return { id, text: text.toWellFormed(), metadata: JSON.parse(json), links: [...links] }
  } catch (error) {
    throw new TypeError(`The "metadata" of ${subject} must be a JSON object: ${excerpt(messageOf(error))}`)
  }
}

/** Copies of the passages, all checked before any is embedded or stored. */
export function checkPassages(passages: readonly Passage[]): Required<Passage>[] {
  if (!Array.isArray(passages)) throw new TypeError('add() takes a list of passages, each { id, text }.')
  const seen = new Set<string>()
  return passages.map((given, index) => {
    const passage = checked(given, index)
    if (seen.has(passage.id)) throw new TypeError(`passages[${index}] repeats the id "${excerpt(passage.id)}".`)
    seen.add(passage.id)
    return passage
  })
}

export function* inBatches<Given extends Passage>(passages: Given[], modelLimit?: number): Generator<Given[]> {
  const maxPassages = Math.min(maxBatch.passages, modelLimit || Infinity)
  let batch: Given[] = []
  let characters = 0
  for (const passage of passages) {
    characters += passage.text.length
    if (batch.length >= maxPassages || (batch.length > 0 && characters > maxBatch.characters)) {
      yield batch
      batch = []
      characters = passage.text.length
    }
    batch.push(passage)
  }
  if (batch.length > 0) yield batch
}
