import { UnreadableOutput } from '../model/errors.ts'
import { type Address, keyFix, providers } from '../providers/named.ts'
import { StillWriting, type Unanswered } from './client.ts'
import { broken, type CheckName, modelChoice, type ProbeFinding } from './findings.ts'

/** A finding, and the first step of a plain request that it shows to have failed. */
type Diagnosis = ProbeFinding & { at: Extract<CheckName, 'reach' | 'key' | 'model' | 'streaming'> }

const slowFix = 'If the model is only slow, raise --timeout.'

/** Many servers have all of Chat Completions, and little or nothing of the other protocols. */
function chatFix({ provider, baseURL, modelId }: Address): string {
  if (provider === 'compatible' || baseURL === providers[provider].defaultURL) return ''
  return `If this server has Chat Completions, try --model compatible:${modelId}.`
}

function addressFix(address: Address): string {
  const { baseURL, modelId } = address
  return [
    `Check the model's name, "${modelId}", and the base URL.`,
    new URL(baseURL).pathname === '/' && `Most servers want ${baseURL}/v1.`,
    chatFix(address),
  ]
    .filter(Boolean)
    .join(' ')
}

/** The adapter's message without the model's name, and without the schema library's list of all that it tried. */
function detailOf({ message, error }: Unanswered): string {
  return message
    .replace(/^.*? failed \(\w+(, HTTP \d+)?\): /, error.status ? `HTTP ${error.status}: ` : '')
    .replace(/Type validation failed: Value: /, 'The client cannot read ')
    .replace(/\\nError message: .*/, '')
}

/** What the response's head alone gives away. */
function wrongKindOfResponse({ head }: Unanswered, address: Address): Diagnosis | undefined {
  if (!head || head.status >= 400) return undefined
  if (head.status >= 300) {
    const fix = 'Give the final address as --base-url. The probe follows no redirect, to keep the key from it.'
    return { at: 'reach', ...broken(`The server redirects, with HTTP ${head.status}.`, fix) }
  }
  if (/html/i.test(head.type)) {
    return { at: 'reach', ...broken('The server sent a web page, so this is not the API.', addressFix(address)) }
  }
  if (!/^application\/json/i.test(head.type)) return undefined
  const fix = 'Turn on streaming in the server, and in any proxy before it.'
  return { at: 'streaming', ...broken('A stream was asked for, and the server sent plain JSON.', fix) }
}

/** `featureFix` is the cure for a refusal, where a plain request has already been answered. */
export function diagnose(failure: Unanswered, address: Address, featureFix?: string): Diagnosis {
  const { head, error } = failure
  const detail = detailOf(failure)
  const evident = wrongKindOfResponse(failure, address)
  if (evident) return evident
  if (error instanceof StillWriting) return { at: 'model', ...modelChoice(detail), fix: 'Raise --timeout.' }
  if (error instanceof UnreadableOutput) return { at: 'model', ...modelChoice(detail) }
  switch (error.kind) {
    case 'auth':
      return { at: 'key', ...broken(detail, keyFix(address)) }
    case 'quota':
      return { at: 'key', ...broken(detail, 'Add credit to the account, or raise its limit.') }
    case 'rate_limit':
    case 'overloaded':
      return { at: 'model', status: 'unavailable', detail, fix: 'Try again later.' }
    case 'invalid_request':
      return { at: 'model', ...broken(detail, featureFix ?? addressFix(address)) }
    case 'context_overflow':
      return { at: 'model', ...broken(detail, 'Give the server a context of at least 2,048 tokens.') }
    case 'server':
      return { at: 'model', ...broken(detail, `Read the server's log, or try again. ${featureFix ?? ''}`.trim()) }
    case 'malformed': {
      const fix = `Check that the server speaks ${providers[address.provider].protocol}, and that no proxy rewrites it.`
      return { at: 'streaming', ...broken(detail, `${fix} ${chatFix(address)}`.trim()) }
    }
    default: {
      const slow = error.kind === 'timeout' ? ` ${slowFix}` : ''
      const unreached = `Check that a server listens at ${address.baseURL}, and any proxy or certificate on the way.`
      if (!head) return { at: 'reach', ...broken(detail, unreached + slow) }
      const cut = 'The server, or a proxy before it, does not finish its streams. Read their logs and timeouts.'
      return { at: 'streaming', ...broken(detail, cut + slow) }
    }
  }
}
