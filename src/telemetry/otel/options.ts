import type { LoggerProvider, MeterProvider, TracerProvider } from '@opentelemetry/api'
import * as v from 'valibot'
import { masker } from '../../secrets/masker.ts'
import { checkOptions } from '../../text/check-options.ts'

/** Where a text comes from. The kinds are open: later releases may add some. */
export interface TextSource {
  kind: 'prompt' | 'arguments' | 'result' | 'reply' | 'error'
  runId: string
  /** For `arguments` and `result`. */
  toolName?: string
  callId?: string
}

export interface OpenTelemetryOptions {
  agentName?: string
  /** Logs hold what people say to the agent. False if left out. */
  prompts?: boolean
  /** Logs hold tools' arguments, output and errors. False if left out. */
  toolContent?: boolean
  /** The budget of each text in a log, in UTF-8. 2,048 if left out. */
  previewBytes?: number
  /** Is given each text that is about to be logged, before it is masked and cut. If it throws, the text is withheld. */
  redact?: (text: string, source: TextSource) => string
  /** Each is the global one if left out. */
  tracerProvider?: TracerProvider
  meterProvider?: MeterProvider
  loggerProvider?: LoggerProvider
}

const having = (method: string): v.GenericSchema =>
  v.custom((given) => typeof Object(given)[method] === 'function', `Expected a provider, with a ${method} method`)

export function checkedOptions(options: OpenTelemetryOptions): OpenTelemetryOptions {
  checkOptions('openTelemetry', options, {
    agentName: v.string(),
    prompts: v.boolean(),
    toolContent: v.boolean(),
    previewBytes: v.pipe(v.number(), v.minValue(64)),
    redact: v.function(),
    tracerProvider: having('getTracer'),
    meterProvider: having('getMeter'),
    loggerProvider: having('getLogger'),
  })
  // A broken TABLEREAD_MASK is refused now. Later it could only withhold every text.
  masker()
  return { ...options }
}
