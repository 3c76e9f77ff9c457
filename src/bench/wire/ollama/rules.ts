// What Ollama refuses, which is little beyond what Go cannot decode. It puts any history through the model's template,
// so it has no rule on roles, or on the pairing of calls and results.

import { isObject } from '../../../model/fields.ts'
import type { Violation } from '../../script/rule-names.ts'
import { flawsOf, violationOf } from './fields.ts'
import type { OllamaRequest } from './request.ts'

export function* ollamaViolations(body: OllamaRequest): Generator<Violation> {
  yield* flawsOf(body).map(violationOf)
  for (const { images } of body.messages ?? []) {
    // As in a data URL, or the path of a file.
    const at = images?.map((image) => image?.search(/[^A-Za-z0-9+/=\r\n]/) ?? -1).find((index) => index >= 0)
    if (at !== undefined) yield { rule: 'media', message: `illegal base64 data at input byte ${at}` }
  }
  if (!body.model) yield violationOf({ problem: 'missing', path: ['model'] })
  const { format } = body
  if (format != null && format !== '' && format !== 'json' && !isObject(format)) {
    const message = `invalid format: ${JSON.stringify(format).slice(0, 200)}; expected "json" or a valid JSON Schema object`
    yield { rule: 'field-value', status: 500, message }
  }
}
