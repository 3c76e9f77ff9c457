import { masker } from '../../secrets/masker.ts'
import { withinBytes } from '../../text/utf8.ts'
import type { OpenTelemetryOptions, TextSource } from './options.ts'

export const placeholder = '[REDACTED]'

export interface Preview {
  text: string
  cut: boolean
}

/** A model's reply and a provider's error can quote a prompt or a tool, so they need both switches. */
function isSwitchedOn({ prompts, toolContent }: OpenTelemetryOptions, kind: TextSource['kind']): boolean | undefined {
  if (kind === 'prompt') return prompts
  return kind === 'arguments' || kind === 'result' ? toolContent : prompts && toolContent
}

function redacted({ redact }: OpenTelemetryOptions, text: string, source: TextSource): string {
  try {
    const given: unknown = redact ? redact(text, source) : text
    // An async hook is a mistake, whose rejection must not end the process.
    if (given instanceof Promise) given.catch(() => {})
    return typeof given === 'string' ? masker().textOrJson(given) : placeholder
  } catch {
    // Not passed to `diag`, because the error may quote the text, as those of JSON.parse do.
    return placeholder
  }
}

/** The only way by which a text leaves the run. */
export function previewOf(options: OpenTelemetryOptions, text: string, source: TextSource): Preview | undefined {
  if (!isSwitchedOn(options, source.kind)) return undefined
  const whole = redacted(options, text, source)
  const preview = withinBytes(whole, options.previewBytes ?? 2048)
  return { text: preview, cut: preview !== whole }
}
