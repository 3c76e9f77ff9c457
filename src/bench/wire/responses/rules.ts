import { isObject, textField } from '../../../model/fields.ts'
import type { Violation } from '../../script/rule-names.ts'
import {
  badMetadata,
  badName,
  fieldViolations,
  fixedTemperature,
  isName,
  violationOf,
  type Waived,
  waivedFor,
} from '../openai-rules.ts'
import { schemaViolations } from '../openai-schemas.ts'
import { responsesFields, withAdvice } from './fields.ts'
import { itemViolations, pairing, reasoningViolations } from './history-rules.ts'
import type { OfferedTool, ResponsesRequest } from './request.ts'
import type { ServerState, Thread } from './state.ts'

function* declarations({ tools, text }: ResponsesRequest, waived: Waived): Generator<Violation> {
  for (const [index, outer] of (tools ?? []).entries()) {
    const inner = (outer.tools ?? []).map((tool, at) => [`tools[${index}].tools[${at}]`, tool] as const)
    for (const [at, { type, name, strict, parameters: schema }] of [[`tools[${index}]`, outer] as const, ...inner]) {
      if (type !== 'function' && type !== 'custom') continue
      if (!waived.has('names') && !isName(name ?? '', 128)) yield badName(`${at}.name`, name ?? '', 128)
      yield* schemaViolations(`${at}.parameters`, { kind: 'function', name, schema, strict }, waived)
    }
  }
  if (!text?.format) return
  const { name, schema, strict } = text.format
  if (name && !waived.has('schemas') && !isName(name, 64)) yield badName('text.format.name', name, 64)
  yield* schemaViolations('text.format.schema', { kind: 'response_format', name, schema, strict }, waived)
}

function* settings(body: ResponsesRequest, tools: readonly OfferedTool[]): Generator<Violation> {
  if (body.previous_response_id && body.conversation) {
    const message =
      "Mutually exclusive parameters: ''. Ensure you are only providing one of: 'pre..._id' or 'conversation'."
    yield { rule: 'parameters', code: 'mutually_exclusive_parameters', message }
  }
  // A stored prompt may bring tools and messages of its own.
  if (body.prompt) return
  const forced = textField(body.tool_choice, 'type') === 'function' && textField(body.tool_choice, 'name')
  if (forced && !tools.some(({ name }) => name === forced)) {
    yield {
      rule: 'parameters',
      param: 'tool_choice',
      message: `Tool choice '${forced}' not found in 'tools' parameter.`,
    }
  }
  // The word does not count in `instructions`. It may be in what the server holds.
  const isWhole = !body.previous_response_id && !body.conversation
  if (
    isWhole &&
    textField(body.text, 'format', 'type') === 'json_object' &&
    !/json/i.test(JSON.stringify(body.input))
  ) {
    const message =
      "Response input messages must contain the word 'json' in some form to use 'text.format' of type 'json_object'."
    yield { rule: 'parameters', param: 'input', message }
  }
}

export interface ResponsesContext {
  thread: Thread
  state: ServerState
  tools: readonly OfferedTool[]
  /** Goes by the model's name if left out. */
  waived?: Waived
}

export function* responsesViolations(body: ResponsesRequest, context: ResponsesContext): Generator<Violation> {
  const { thread, state, tools, waived = waivedFor(body.model) } = context
  const { model, temperature, metadata } = body
  if (!model && !body.prompt && !waived.has('required-fields'))
    yield violationOf({ problem: 'missing', path: ['model'] })
  yield* fieldViolations(body, responsesFields, waived).map(withAdvice)
  if (!waived.has('settings')) yield* settings(body, tools)
  if (thread.lost) {
    const message = `Previous response with id '${body.previous_response_id}' not found.`
    yield { rule: 'stored-state', param: 'previous_response_id', code: 'previous_response_not_found', message }
  }
  yield* state.violations(body, thread)
  yield* itemViolations(thread, waived)
  yield* pairing(thread, tools)
  yield* reasoningViolations(body, thread, state, waived)
  if (body.tools || body.text) yield* declarations(body, waived)
  if (isObject(metadata) && !waived.has('ranges')) yield* badMetadata(metadata)
  if (temperature != null && temperature !== 1 && !waived.has('models') && fixedTemperature.test(model ?? '')) {
    const message = "Unsupported parameter: 'temperature' is not supported with this model."
    yield { rule: 'model-feature', param: 'temperature', message }
  }
}
