import { type Address, addressOf, type NamedModelOptions, providers } from '../providers/named.ts'
import { Masker } from '../secrets/masker.ts'
import { printable } from '../text/words.ts'
import { lineTo, type ProbeClient, Unanswered } from './client.ts'
import { diagnose } from './diagnose.ts'
import { type Check, type CheckName, checkNames, type ProbeFinding, passed, skipped } from './findings.ts'
import { length, lengthFix, plainRequest, streaming, structured, structuredFix, usage } from './replies.ts'
import { parallel, parallelFix, roundTrip, toolsFix } from './tools.ts'

interface ProbeOptions extends NamedModelOptions {
  /** For each request. */
  timeoutMs: number
  /** Counts what the model chose as a failure too. */
  strict?: boolean
  onCheck?(check: Check): void
}

export interface ProbeReport {
  version: 1
  passed: boolean
  model: string
  protocol: string
  baseUrl: string
  checks: Check[]
  spent: ProbeClient['spent']
}

const features = [
  { name: 'tools', run: roundTrip, fix: toolsFix },
  { name: 'parallel', run: parallel, fix: parallelFix },
  { name: 'structured', run: structured, fix: structuredFix },
  { name: 'length', run: length, fix: lengthFix },
] as const

function unanswered(error: unknown): Unanswered {
  if (error instanceof Unanswered) return error
  throw error
}

async function* checksOf(client: ProbeClient, address: Address): AsyncGenerator<Check> {
  const { apiKey, keyVariable, baseURL, provider } = address
  const sound: Partial<Record<CheckName, ProbeFinding>> = {
    reach: passed(`${baseURL} answers.`),
    key: passed(apiKey ? `The key${keyVariable ? ` in ${keyVariable}` : ''} was taken.` : 'The server needs no key.'),
    model: passed(`${address.modelId} answers over ${providers[provider].protocol}.`),
  }
  const first = await client.ask(plainRequest).catch(unanswered)
  if (first instanceof Unanswered) {
    const { at, ...finding } = diagnose(first, address)
    for (const name of checkNames) {
      // A refusal may have come before the server looked at the key.
      const shown = at === 'streaming' || (name === 'reach' && at !== 'reach') ? sound[name] : undefined
      yield { name, ...(name === at ? finding : (shown ?? skipped('A plain request must work first.'))) }
    }
    return
  }
  const findings = { ...sound, streaming: streaming(first), usage: usage(first) }
  for (const [name, finding] of Object.entries(findings)) yield { name: name as CheckName, ...finding }

  let toolsBroken = false
  for (const { name, run, fix } of features) {
    if (name === 'parallel' && toolsBroken) {
      yield { name, ...skipped('One call must work first.') }
      continue
    }
    const finding: ProbeFinding = await run(client, first).catch((error) => {
      const { at: _, ...found } = diagnose(unanswered(error), address, fix)
      return found
    })
    toolsBroken = name === 'tools' && finding.status === 'broken'
    yield { name, ...finding }
  }
}

/** Checks a real model in a few small requests. It throws only a `ModelSetupError`, and before the first of them. */
export async function probe(name: string, options: ProbeOptions): Promise<ProbeReport> {
  const address = addressOf(name, options)
  const client = await lineTo(name, options)
  const masker = new Masker([address.apiKey])
  const masked = (text: string): string => printable(masker.text(text))
  const checks: Check[] = []
  for await (const found of checksOf(client, address)) {
    const check = { ...found, detail: masked(found.detail), ...(found.fix && { fix: masked(found.fix) }) }
    checks.push(check)
    options.onCheck?.(check)
  }
  return {
    version: 1,
    passed: checks.every(({ status }) => status === 'passed' || (status === 'model_choice' && !options.strict)),
    model: masked(`${address.provider}:${address.modelId}`),
    protocol: providers[address.provider].protocol,
    baseUrl: masked(address.baseURL),
    checks,
    spent: client.spent,
  }
}
