export type { RetrieverRound } from './bench/retrieval/rounds.ts'
export { type ScriptedRetriever, scriptedRetriever } from './bench/retrieval/scripted-retriever.ts'
export { type Assertions, assertThat, type ResultExpectation } from './bench/script/assertions.ts'
export { barrier } from './bench/script/barrier.ts'
export type { Bench } from './bench/script/bench.ts'
export { ScriptError, VerifyError } from './bench/script/errors.ts'
export type { Failure, Part, Script, ScriptObject, Step } from './bench/script/format.ts'
export type { Gate } from './bench/script/gates.ts'
export { loadScript } from './bench/script/load.ts'
export {
  call,
  cut,
  fail,
  gate,
  optional,
  pace,
  raw,
  refuse,
  repeat,
  say,
  shape,
  stop,
  think,
  usage,
} from './bench/script/parts.ts'
export type { CapturedRequest, CapturedResult, Protocol } from './bench/script/request.ts'
export type { RuleName } from './bench/script/rule-names.ts'
export { type ScriptedModel, scriptedModel } from './bench/script/scripted-model.ts'
export type { ToolCall } from './bench/script/tools.ts'
export { type VirtualClock, virtualClock } from './bench/script/virtual-clock.ts'
export { type MockProvider, mockProvider } from './bench/server/mock-provider.ts'
export type { Clock } from './model/clock.ts'
export { type ErrorKind, ModelError } from './model/errors.ts'
export type {
  CallItem,
  Content,
  InputItem,
  Item,
  ReasoningItem,
  ReplyItem,
  ResultItem,
  TextItem,
} from './model/items.ts'
export {
  generate,
  type Model,
  type ModelEvent,
  type ModelRequest,
  type ModelResponse,
  type ModelSettings,
  type StopReason,
  type ToolSpec,
  type Usage,
} from './model/model.ts'
