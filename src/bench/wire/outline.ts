// An outline says how a stream carried its reply, and leaves out what the reply said: one line for each event that a
// client acts on, and one for each habit of the whole stream. The recorder compares a real stream's outline with that of
// its replay. A protocol writes its own to overlook the ways in which its usual streams vary.

import { isObject } from '../../model/fields.ts'

/**
 * The data of a stream's events, which may be any JSON. A blank line is ignored. `real` is the recorded stream, for a
 * habit that counts only if that one has it.
 */
export type Outline = (events: readonly unknown[], real: readonly unknown[]) => string[]

/** The names whose values are truthy. */
export function namesOf(marks: Record<string, unknown>): string[] {
  return Object.keys(marks).filter((name) => marks[name])
}

/** Texts count only by where they stand. Indexes and flags count by their values too, and counts and labels not at all. */
function* marksIn(value: unknown, path: string): Generator<string> {
  if (Array.isArray(value) || isObject(value)) {
    if (/(args|arguments|usage|metrics)$/i.test(path)) return
    for (const [key, inner] of Object.entries(value)) yield* marksIn(inner, path ? `${path}.${key}` : key)
  } else if (typeof value === 'boolean' || /index$/i.test(path)) yield `${path}=${value}`
  else if (typeof value === 'string' && value && !path.endsWith('.type')) yield path
}

const kindOf = (mark: string): string => mark.replace(/=.*|\.\d+\b/g, '')
const isIndex = (mark: string): boolean => /index=/i.test(mark)

/** For a protocol that has no outline of its own: where each event has the fields that the mock's own stream has. */
export function outlineByFields(ownEvents: readonly unknown[]): Outline {
  const known = new Set(ownEvents.flatMap((event) => [...marksIn(event, '')].map(kindOf)))
  const texts = [...known].filter((kind) => !/index$/i.test(kind))
  return (events) =>
    events.map((event) => {
      const marks = [...marksIn(event, '')].filter((mark) => known.has(kindOf(mark)))
      // A delta with no text has only its index left. An event that never has more, as one that ends a block, counts.
      const isEmptyDelta = marks.every(isIndex) && texts.some((kind) => marks[0]?.startsWith(`${kind.split('.')[0]}.`))
      return isEmptyDelta ? '' : marks.sort().join(' ')
    })
}
