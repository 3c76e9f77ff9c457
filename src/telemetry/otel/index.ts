import type { Telemetry } from '../../runtime/observer.ts'
import { countJudgeOutcomes } from './metrics.ts'
import { Observer } from './observer.ts'
import { checkedOptions, type OpenTelemetryOptions } from './options.ts'

export type { OpenTelemetryOptions, TextSource } from './options.ts'

/**
 * Spans, metrics and logs, for `createRuntime({ telemetry })`. No text leaves a run unless it is switched on.
 * From this call on, the outcomes of the process's judges are counted too, with or without a runtime.
 *
 * Instructions, `context`, reasoning, the bytes of files and stacks are never exported. Processors and `redact` run on
 * the run's thread, and what the SDK throws goes to its `diag` logger. A process that is killed loses its open spans.
 */
export function openTelemetry(options: OpenTelemetryOptions = {}): Telemetry {
  const checked = checkedOptions(options)
  countJudgeOutcomes(checked.meterProvider)
  return { observe: (run) => new Observer(checked, run) }
}
