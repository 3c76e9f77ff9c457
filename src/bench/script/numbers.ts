import { excerpt } from '../../text/words.ts'

/** The keys whose numbers tableread acts on. Any other number in a script is sent on, as text. */
const settings = /^(version|repeat|status|exitCode|pace|[a-zA-Z]+Ms|contextWindow|[a-zA-Z]+Tokens)$/
const holdersOfData = new Set<unknown>(['args', 'events', 'input', 'result'])

/** Whether the value under these keys, outermost first, is a setting, so that `1e5` may stand for 100000. */
export function isSetting(keys: readonly unknown[]): boolean {
  return settings.test(String(keys.at(-1))) && !keys.some((key) => holdersOfData.has(key))
}

/**
 * Why a number cannot stay as it is in a script. A number is sent as JavaScript prints it, so `1.10` would arrive as
 * `1.1`. Where `anySpelling` is on, only a change of its value counts.
 */
export function lossInNumber(written: string, value: number, anySpelling: boolean): string | undefined {
  const sent = JSON.stringify(value)
  if (written === sent) return undefined
  const isWhole = /^[-+]?\d+$/.test(written)
  const keepsValue = isWhole ? Number.isSafeInteger(value) && !/^[-+]?0\d/.test(written) : Number.isFinite(value)
  if (anySpelling && keepsValue) return undefined
  const number = keepsValue ? `If it is a number, write ${sent}, or` : 'To send it as a number,'
  return `the number ${excerpt(written)} would not be sent as written, but as ${sent}. If it is text, put it in quotes. ${number} give "args" as a string.`
}
