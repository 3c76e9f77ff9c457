import type { LoggerProvider, MeterProvider, TracerProvider } from '@opentelemetry/api'
import { masker } from '../../secrets/masker.ts'
import { checkOptions, is, type OptionSchemas } from '../../text/options.ts'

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

const optionSchemas: OptionSchemas<OpenTelemetryOptions> = {
  agentName: is.string,
  prompts: is.boolean,
  toolContent: is.boolean,
  previewBytes: is.number(64),
  redact: is.function,
  tracerProvider: is.withMethod('getTracer', 'a provider, with a getTracer method'),
  meterProvider: is.withMethod('getMeter', 'a provider, with a getMeter method'),
  loggerProvider: is.withMethod('getLogger', 'a provider, with a getLogger method'),
}

export function checkedOptions(options: OpenTelemetryOptions): OpenTelemetryOptions {
  checkOptions('openTelemetry', options, optionSchemas)
  // A broken TABLEREAD_MASK is refused now. Later it could only withhold every text.
  masker()
  return { ...options }
}
