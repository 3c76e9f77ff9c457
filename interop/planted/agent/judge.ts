// A model as a judge: of what a search found, and of the agent's answer.

import { z } from 'zod'
import type { Flaw } from '../kinds.ts'
import { type Client, ProviderError } from './client.ts'

const verdict = z.object({ pass: z.boolean() })
const format = z.toJSONSchema(verdict)
const attempts = 2

class UnreadableVerdict extends Error {}

/** Throws when no verdict can be had. */
export async function judge(client: Client, instructions: string, text: string, signal: AbortSignal): Promise<boolean> {
  const prompt = { instructions, messages: [{ type: 'input' as const, text }], tools: [], format }
  for (let attempt = 0; attempt < attempts; attempt++) {
    try {
      const reply = await client.ask(prompt, signal)
      if (!reply.isCut) return verdict.parse(JSON.parse(reply.text)).pass
    } catch (error) {
      signal.throwIfAborted()
      if (error instanceof ProviderError && error.trouble !== 'refused') throw error
    }
  }
  throw new UnreadableVerdict('The judge gave no verdict that could be read.')
}

/** A score from 0 to 1, or the reason why there is none. */
export type Grade = { score: number } | { unscored: string }

/** Gets an answer and grades it by two checks: that it is short, and that the judge finds it helpful. */
export async function grade(
  client: Client,
  answering: Promise<string>,
  signal: AbortSignal,
  flaw?: Flaw,
): Promise<Grade> {
  let answer: string
  try {
    answer = await answering
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error
    const isOutage = error.trouble === 'transient' || error.trouble === 'unavailable'
    return isOutage && flaw === 'outage-counted-as-model-failure' ? { score: 0 } : { unscored: error.message }
  }
  const checks = [answer.length < 2000]
  try {
    checks.push(await judge(client, 'Grade the answer: does it help the customer?', answer, signal))
  } catch (error) {
    signal.throwIfAborted()
    const isUnreadable = error instanceof UnreadableVerdict
    if (isUnreadable && flaw === 'unreadable-verdict-scored-wrong') return { score: 0 }
    if (isUnreadable || flaw !== 'judge-failure-scored-pass') return { unscored: String(error) }
  }
  return { score: checks.filter(Boolean).length / checks.length }
}
