import { lstat, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { excerpt } from '../../text/words.ts'
import type { Files } from '../tasks/files.ts'

/** In Harbor's order of precedence. */
const rewardFiles = ['reward.json', 'reward.txt']
const maxBytes = 2 ** 20
/** Outside a comment. */
const rewardName = /^(?:(?!#|\/\/).)*\breward\.(?:txt|json)\b/m

function mentions(files: Files, word: string): boolean {
  return files.values().some((entry) => entry.type === 'file' && entry.bytes.includes(word))
}

/** The pattern is tried only on the files that have the word, since the others may be large data. */
function promisesReward(tests: Files): boolean {
  const texts = tests
    .values()
    .flatMap((entry) => (entry.type === 'file' && entry.bytes.includes('reward.') ? [entry] : []))
  return texts.some(({ bytes }) => rewardName.test(bytes.toString('latin1', 0, maxBytes)))
}

/** Of several rewards, the one named `reward` counts, or else the lowest. */
function numberIn(name: string, text: string): number {
  if (name === 'reward.txt') return /^[-+.\d]+(e[-+]?\d+)?$/i.test(text) ? Number(text) : Number.NaN
  try {
    const data = JSON.parse(text)
    const values: unknown[] =
      typeof data === 'object' && !('reward' in data) ? Object.values(data) : [data.reward ?? data]
    return Math.min(...values.map((value) => (typeof value === 'number' ? value : Number.NaN)))
  } catch {
    return Number.NaN
  }
}

/**
 * The tests run the agent's code, which can write a reward of its own. So a file that the tests never name cannot
 * stand in for one that they do, or overrule their failing exit status.
 */
export async function readReward(
  logs: string,
  tests: Files,
  exitCode: number,
): Promise<{ reward?: number; problem?: string }> {
  const named = rewardFiles.filter((name) => mentions(tests, name))
  for (const name of named.length > 0 || exitCode !== 0 ? named : rewardFiles) {
    const stats = await lstat(join(logs, name)).catch(() => undefined)
    if (!stats) continue
    const isReadable = stats.isFile() && stats.size <= maxBytes
    const text = isReadable ? (await readFile(join(logs, name), 'utf8').catch(() => '')).trim() : ''
    const reward = numberIn(name, text)
    if (Number.isFinite(reward)) return { reward }
    return { problem: `The tests wrote a ${name} with no reward in it: "${excerpt(text)}".` }
  }
  // Tests that give a reward exit with 0 whatever they find, so without the reward that 0 is no pass.
  if (exitCode !== 0 || !promisesReward(tests)) return {}
  return { problem: 'The tests name a reward file, and left none in the folder $TABLEREAD_LOGS.' }
}
