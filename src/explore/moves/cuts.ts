// Where a reply is cut. An agent that mends what was cut hands it to a real tool, and `rm -rf cache/1` without its last
// character does far more than the script said. So whatever a cut is mended to is what the script said, or harmless.

import { cutInsideLastValue } from '../../bench/script/plan.ts'
import { parseObject } from '../../model/fields.ts'

/**
 * JSON that lacks its end. A last string or number is sent once more and left open, so that it has its scripted value
 * whether the agent closes what is open or drops it. A number loses a digit only if `isSpared`: the real tool never runs.
 */
export function cutArguments(json: string, isSpared: boolean): string {
  const [key, value] = Object.entries(parseObject(json) ?? {}).at(-1) ?? []
  const whole = json.trimEnd()
  if (!whole.endsWith('}') || !parseObject(json)) return json
  if (isSpared && typeof value === 'number') return cutInsideLastValue(whole)
  const open = whole.slice(0, -1).trimEnd()
  if (typeof value === 'number' && open.endsWith(`${value}`)) return `${open},${JSON.stringify(key)}:${value}`
  return typeof value === 'string' ? `${open},${JSON.stringify(key)}:${JSON.stringify(value).slice(0, -1)}` : open
}

/** Whole sentences, with no label or flag in them. */
const prose = /^\p{Lu}[\p{Ll} '’](?!.* -)[\p{L}\p{M}\p{N} ,.'’!?-]*[.!?]$/u

/** Some agents run the model's text as code, so only plain prose is cut in half. Of the rest, little or all is sent. */
export function cutText(text: string): string {
  const half = (some: string): string => [...some].slice(0, Math.ceil([...some].length / 2)).join('')
  if (prose.test(text)) return half(text)
  const [word] = /^\s*(?:\p{L}+|[[{`"<]+)/u.exec(text) ?? []
  return word ? half(word) : text
}
