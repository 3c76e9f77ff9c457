import type { Check } from '../script/expectations.ts'
import type { PlaybackView } from '../script/playback-view.ts'
import { requestProblems } from '../script/verify.ts'

export { type Check, checkFiles, checkResults } from '../script/expectations.ts'

export function checkScript(playback: PlaybackView): Check[] {
  const problems = requestProblems(playback)
  if (problems.length === 0) return [{ passed: true, text: 'The requests followed the script' }]
  return problems.map((text) => ({ passed: false, text }))
}
