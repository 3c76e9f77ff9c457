import { isObject, textField } from '../../../model/fields.ts'
import type { Violation } from '../../script/rule-names.ts'
import {
  badMetadata,
  badName,
  fieldViolations,
  fixedTemperature,
  isName,
  reasoningModel,
  tooMany,
  violationOf,
  type Waived,
  waivedFor,
} from '../openai-rules.ts'
import { schemaViolations } from '../openai-schemas.ts'
import { chatFields } from './fields.ts'
import { messageViolations, type Precedents, pairing } from './history-rules.ts'
import type { ChatRequest } from './request.ts'

const noWebSearch = /^(o\d\b|gpt-\d)(?!.*search)/

function* declarations({ tools, response_format: output }: ChatRequest, waived: Waived): Generator<Violation> {
  for (const [index, { function: declared }] of (tools ?? []).entries()) {
    if (!declared) continue
    const { name, parameters: schema, strict } = declared
    if (!waived.has('names') && !isName(name, 64)) yield badName(`tools[${index}].function.name`, name, 64)
    yield* schemaViolations(`tools[${index}].function.parameters`, { kind: 'function', name, schema, strict }, waived)
  }
  if (!output?.json_schema) return
  const { name, schema, strict } = output.json_schema
  if (name && !waived.has('schemas') && !isName(name, 64)) yield badName('response_format.json_schema.name', name, 64)
  yield* schemaViolations('response_format', { kind: 'response_format', name, schema, strict }, waived)
}

function* counts({ tools, stop, metadata }: ChatRequest): Generator<Violation> {
  if (tools && tools.length > 128) yield tooMany('tools', tools.length, 128)
  if (Array.isArray(stop) && stop.length > 4) yield tooMany('stop', stop.length, 4)
  if (isObject(metadata)) yield* badMetadata(metadata)
}

function* settings(body: ChatRequest): Generator<Violation> {
  const broken = (param: string, message: string): Violation => ({ rule: 'parameters', param, message })
  for (const param of body.tools?.length ? [] : ['tool_choice', 'parallel_tool_calls']) {
    if (body[param] == null) continue
    yield broken(param, `Invalid value for '${param}': '${param}' is only allowed when 'tools' are specified.`)
  }
  const forced = textField(body.tool_choice, 'function', 'name')
  if (forced && !body.tools?.some((tool) => tool.function?.name === forced)) {
    const message = `Invalid value for 'tool_choice': no function named '${forced}' was specified in the 'tools' parameter.`
    yield broken('tool_choice', message)
  }
  if (body.stream_options && !body.stream) {
    yield broken('stream_options', "The 'stream_options' parameter is only allowed when 'stream' is enabled.")
  }
  if (body.top_logprobs && !body.logprobs) {
    yield broken('top_logprobs', "The 'top_logprobs' parameter is only allowed when 'logprobs' is enabled.")
  }
  if (textField(body.response_format, 'type') === 'json_object' && !/json/i.test(JSON.stringify(body.messages))) {
    const message =
      "'messages' must contain the word 'json' in some form, to use 'response_format' of type 'json_object'."
    yield broken('messages', message)
  }
}

function* modelFeatures(body: ChatRequest, model: string): Generator<Violation> {
  const { temperature, messages } = body
  if (body.max_tokens != null && reasoningModel.test(model)) {
    const message =
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    yield { rule: 'parameters', param: 'max_tokens', code: 'unsupported_parameter', message }
  }
  if (temperature != null && temperature !== 1 && fixedTemperature.test(model)) {
    const message = `Unsupported value: 'temperature' does not support ${temperature} with this model. Only the default (1) value is supported.`
    yield { rule: 'model-feature', param: 'temperature', code: 'unsupported_value', message }
  }
  if (body.web_search_options && noWebSearch.test(model)) {
    const message = 'Web search options not supported with this model.'
    yield { rule: 'model-feature', param: 'web_search_options', message }
  }
  if (!model.startsWith('o1-mini')) return
  const index = messages.findIndex(({ role }) => role === 'system' || role === 'developer')
  if (index < 0) return
  const param = `messages[${index}].role`
  const message = `Unsupported value: '${param}' does not support '${messages[index]?.role}' with this model.`
  yield { rule: 'model-feature', param, code: 'unsupported_value', message }
}

export interface ChatContext {
  precedents: Precedents
  /** Azure names a deployment here, and then the body needs no model. */
  path: string
  /** Goes by the model's name if left out. */
  waived?: Waived
}

export function* chatViolations(body: ChatRequest, context: ChatContext): Generator<Violation> {
  const { precedents, path, waived = waivedFor(body.model) } = context
  if (!body.model && !/\/deployments\/|api-version=/.test(path) && !waived.has('required-fields')) {
    yield violationOf({ problem: 'missing', path: ['model'] })
  }
  yield* fieldViolations(body, chatFields, waived)
  yield* messageViolations(body, precedents, waived)
  yield* pairing(body.messages)
  if (body.tools || body.response_format) yield* declarations(body, waived)
  if (!waived.has('ranges')) yield* counts(body)
  if (!waived.has('settings')) yield* settings(body)
  if (!waived.has('models')) yield* modelFeatures(body, body.model ?? '')
}
