import { parseObject } from '../../model/fields.ts'

const stringsAndSpace = /"[^"\\]*(?:\\.[^"\\]*)*"|\s+/g
/** A script may nest 100 levels deep, of which a lane's call takes a few. */
const maxDepth = 80
const maxLength = 1024 * 1024

function depthOf(marks: string): number {
  let [depth, deepest] = [0, 0]
  for (const mark of marks) {
    if (mark === '{' || mark === '[') deepest = Math.max(deepest, ++depth)
    else if (mark === '}' || mark === ']') depth--
  }
  return deepest
}

/**
 * JSON text as a map that is easy to edit, if a script would send the same JSON again but for its spacing.
 * A map would change `1.0`, a huge number or a repeated key, and YAML gives the key `<<` a meaning.
 */
export function editable(json: string): Record<string, unknown> | undefined {
  const parsed = json.length <= maxLength ? parseObject(json) : undefined
  if (!parsed) return undefined
  const marks = json.replace(stringsAndSpace, '')
  if (depthOf(marks) > maxDepth || /(?<![.\d])\d{16}/.test(marks)) return undefined
  const tight = json.replace(stringsAndSpace, (token) => (token[0] === '"' ? JSON.stringify(JSON.parse(token)) : ''))
  return tight === JSON.stringify(parsed) && !/"(<<|__proto__)":/.test(tight) ? parsed : undefined
}
