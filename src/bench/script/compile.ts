import { didYouMean, excerpt } from '../../text/words.ts'
import { ScriptError } from './errors.ts'
import type {
  Expectations,
  Follow,
  LaneCondition,
  Pace,
  Part,
  Script,
  ScriptObject,
  Step,
  StepFunction,
} from './format.ts'
import { patternOf } from './lanes.ts'
import { type Complain, entriesOf, planOf } from './plan.ts'
import type { Plan } from './reply.ts'
import type { CapturedRequest } from './request.ts'
import { type RuleName, ruleNames } from './rule-names.ts'
import { scriptSchema, stepSchema } from './schema.ts'
import { type Locator, locatorOf, type ScriptPath } from './source.ts'
import { checkInput, type Tools } from './tools.ts'
import { problemAt, validate } from './validate.ts'

export interface CompiledStep {
  /** From 1. */
  number: number
  /** How many requests it answers. */
  times: number
  optional: boolean
  /** Absent for a function, whose plan depends on the request. */
  plan?: Plan
  planFor(request: CapturedRequest): Plan | Promise<Plan>
  /** "step 2 (script.yaml:7)" */
  label(): string
}

export interface CompiledLane {
  /** Absent for the main steps. */
  name?: string
  when?: LaneCondition
  follow: Follow
  steps: CompiledStep[]
}

export interface CompiledScript {
  main: CompiledLane
  sideLanes: CompiledLane[]
  embeddings: CompiledLane
  tools: Tools
  rulesOn: ReadonlySet<RuleName>
  contextWindow: number
  dialect?: ScriptObject['dialect']
  pace?: Pace
  /** They match `METHOD /path`. */
  allowedRoutes: readonly RegExp[]
  expect: Expectations
}

/** The steps of every lane. */
export function stepsOf({ main, sideLanes }: CompiledScript): CompiledStep[] {
  return [main, ...sideLanes].flatMap((lane) => lane.steps)
}

function listOf<T>(value: T | readonly T[]): readonly T[] {
  return Array.isArray(value) ? value : [value as T]
}

function complaintsAt(locate: Locator, path: ScriptPath): Complain {
  return (problem) => {
    throw new ScriptError(problemAt(locate, path, problem))
  }
}

async function planByFunction(compute: StepFunction, request: CapturedRequest): Promise<Plan> {
  const returned = await compute(request)
  const nowhere: Locator = () => undefined
  const complain: Complain = complaintsAt(nowhere, [])
  validate(stepSchema, returned, nowhere)
  const parts = listOf(returned)
  if (parts.some((part) => typeof part === 'function')) complain('a step function must return parts, not a function.')
  if (entriesOf(parts).some(([key]) => key === 'repeat' || key === 'optional')) {
    complain('put "repeat" and "optional" beside the function, as in [step, repeat(3)].')
  }
  return planOf(parts, complain)
}

function compileStep(step: Step, lane: string | undefined, path: ScriptPath, locate: Locator): CompiledStep {
  const complain: Complain = complaintsAt(locate, path)
  const number = (path.at(-1) as number) + 1
  const all = listOf<Part | StepFunction>(step)
  const [compute, ...otherFunctions] = all.filter((part) => typeof part === 'function')
  const parts = all.filter((part) => typeof part !== 'function')
  const { repeat = 1, optional = false, ...content } = Object.fromEntries(entriesOf(parts))
  if (compute && otherFunctions.length + Object.keys(content).length > 0) {
    complain('a function gives the whole reply, so only "repeat" and "optional" may stand beside it.')
  }
  const hasReply = Object.keys(content).some((key) => key !== 'pace' && key !== 'shape')
  const [stray] = compute || hasReply ? [] : entriesOf(parts)
  if (stray) complain(`"${stray[0]}" stands alone. Put it in one list with the reply that it applies to.`)
  const plan = planOf(parts, complain)
  return {
    number,
    times: repeat === 'forever' ? Infinity : (repeat as number),
    optional: optional as boolean,
    plan: compute ? undefined : plan,
    planFor: (request) => (compute ? planByFunction(compute, request) : plan),
    label() {
      const place = locate(path)
      const owner =
        lane !== undefined ? ` of lane "${excerpt(lane)}"` : path[0] === 'embeddings' ? ' of "embeddings"' : ''
      return `step ${number}${owner}${place ? ` (${place})` : ''}`
    },
  }
}

function compileSteps(
  steps: readonly Step[],
  lane: string | undefined,
  at: ScriptPath,
  locate: Locator,
): CompiledStep[] {
  const compiled = steps.map((step, index) => compileStep(step, lane, [...at, index], locate))
  const endless = compiled.slice(0, -1).find((step) => step.times === Infinity)
  if (endless) {
    const problem = `it can never be reached, because step ${endless.number} repeats forever.`
    complaintsAt(locate, [...at, endless.number])(problem)
  }
  return compiled
}

function compileTools({ tools = {}, expect }: ScriptObject, locate: Locator): Tools {
  for (const [name, { input }] of Object.entries(tools)) {
    if (!/^[\w.-]{1,128}$/.test(name))
      complaintsAt(locate, ['tools', name])('MCP allows a name of 1 to 128 ASCII letters, digits, "_", "-" and ".".')
    if (input) checkInput(input, complaintsAt(locate, ['tools', name, 'input']))
  }
  const unknown = Object.keys(expect?.toolCalls ?? {}).find((name) => !Object.hasOwn(tools, name))
  if (unknown !== undefined) {
    const problem = `only the script's "tools" can be counted, and this is none.${didYouMean(unknown, Object.keys(tools))}`
    complaintsAt(locate, ['expect', 'toolCalls', unknown])(problem)
  }
  return new Map(Object.entries(tools))
}

/** What clients send on their own account, and go on without: probes of the connection, discovery and telemetry. */
const harmlessRoutes = [
  ...['HEAD *', 'OPTIONS *', 'GET /', 'GET /favicon.ico', 'GET /health*', 'GET /api/hello', 'GET */.well-known/*'],
  ...['POST */analytics/*', 'POST */event_logging/*', 'POST */traces/ingest'],
].map(patternOf)

function compileRoutes({ allowRoutes = [] }: ScriptObject, locate: Locator): RegExp[] {
  const wrong = allowRoutes.findIndex((route) => !/^\*$|^([a-z]+|\*) [/*][^\s?]*$/i.test(route))
  if (wrong >= 0)
    complaintsAt(locate, ['allowRoutes', wrong])('give a method and a path with no query, as in "POST /v1/files".')
  return [...harmlessRoutes, ...allowRoutes.map(patternOf)]
}

/** Checks a script and readies it for playing. `owner` has the call site that errors fall back on. */
export function compile(script: Script, owner: object = {}): CompiledScript {
  const locate = locatorOf(script, owner)
  if (typeof script === 'string') {
    const cure = 'Put one reply in a list, as in ["Done."], or read a file with "await loadScript(path)".'
    complaintsAt(locate, [])(`a script is a list of steps or { steps }, not a string. ${cure}`)
  }
  if (script instanceof Promise)
    complaintsAt(locate, [])('this is a promise, not a script. Write "await loadScript(path)".')
  validate(scriptSchema, script, locate)
  const isList = Array.isArray(script)
  const whole = (isList ? { steps: script } : script) as ScriptObject
  const { follow = 'order', rules = {} } = whole
  const sideLanes = Object.entries(whole.lanes ?? {}).map(([name, lane]): CompiledLane => {
    if (Object.values(lane.when).every((condition) => condition === undefined)) {
      complaintsAt(locate, ['lanes', name, 'when'])('give a condition: model, header, noTools or contains.')
    }
    const steps = compileSteps(lane.steps, name, ['lanes', name, 'steps'], locate)
    return { name, when: lane.when, follow: lane.follow ?? 'order', steps }
  })
  return {
    main: { follow, steps: compileSteps(whole.steps, undefined, isList ? [] : ['steps'], locate) },
    sideLanes,
    embeddings: { follow: 'order', steps: compileSteps(whole.embeddings ?? [], undefined, ['embeddings'], locate) },
    tools: compileTools(whole, locate),
    rulesOn: new Set(ruleNames.filter((rule) => rule === 'request-shape' || (rules && rules[rule] !== false))),
    contextWindow: whole.contextWindow ?? Infinity,
    dialect: whole.dialect,
    pace: whole.pace,
    allowedRoutes: compileRoutes(whole, locate),
    expect: whole.expect ?? {},
  }
}
