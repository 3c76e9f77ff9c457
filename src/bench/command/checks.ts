import type { Check } from '../script/expectations.ts'
import type { Playing } from '../script/playing.ts'
import { requestProblems } from '../script/verify.ts'

export { type Check, checkFiles, checkResults } from '../script/expectations.ts'

export function checkScript(playing: Playing): Check[] {
  const problems = requestProblems(playing)
  if (problems.length === 0) return [{ passed: true, text: 'The requests followed the script' }]
  return problems.map((text) => ({ passed: false, text }))
}
