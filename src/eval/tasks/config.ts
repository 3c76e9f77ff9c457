import { parse, TomlError } from 'smol-toml'
import * as v from 'valibot'
import { didYouMean, excerpt, nearest } from '../../text/words.ts'
import type { EvalSetupError } from '../errors.ts'
import { problemAt } from './files.ts'

const inSeconds = 'must be a number of seconds above 0 and up to 86400'
const seconds = v.optional(v.pipe(v.number(inSeconds), v.gtValue(0, inSeconds), v.maxValue(86_400, inSeconds)))
const anyText = v.pipe(v.string('must be text in quotes'), v.excludes('\0', 'must not hold a null character'))
const text = v.pipe(anyText, v.trim(), v.nonEmpty('must not be empty'))
const texts = v.optional(
  v.pipe(
    v.unknown(),
    v.transform((given) => (Array.isArray(given) ? given : [given])),
    v.array(text),
  ),
  [],
)
const variables = v.optional(v.record(anyText, anyText, 'must be a table'), {})
const network = v.optional(
  v.picklist(['public', 'no-network', 'allowlist'], 'must be "public", "no-network" or "allowlist"'),
)
const aStatus = 'must be a whole number from 0 to 255'

const ran = v.strictObject(
  {
    command: v.pipe(
      text,
      v.regex(/^\w[\w.+-]*(\s|$)/, 'must begin with the name of a program on PATH, as in "sh check.sh"'),
      v.regex(/^[^|&;<>$`'"\\\n]*$/, 'must be a program and plain arguments, with no quotes or shell operators'),
    ),
    exit_code: v.optional(
      v.pipe(v.number(aStatus), v.integer(aStatus), v.minValue(0, aStatus), v.maxValue(255, aStatus)),
      0,
    ),
  },
  'must be a table with a "command"',
)

const ours = {
  unchanged: texts,
  ran: v.optional(v.array(ran, 'must be a list: write [[tableread.ran]], with two brackets'), []),
  rubric: texts,
}

function table<const Entries extends v.ObjectEntries>(entries: Entries): v.LooseObjectSchema<Entries, string> {
  return v.looseObject(entries, 'must be a table')
}

/** Harbor's keys that matter here. Its others are let through, and ours are strict. */
const schema = table({
  agent: v.optional(table({ timeout_sec: seconds, network_mode: network }), {}),
  verifier: v.optional(table({ timeout_sec: seconds, network_mode: network, env: variables }), {}),
  solution: v.optional(table({ env: variables }), {}),
  environment: v.optional(
    table({
      docker_image: v.optional(text),
      workdir: v.optional(v.pipe(text, v.startsWith('/', 'must be an absolute path'))),
      allow_internet: v.optional(v.boolean('must be true or false')),
      network_mode: network,
      env: variables,
    }),
    {},
  ),
  tableread: v.optional(v.strictObject(ours, 'must be a table'), {}),
})

type Path = readonly (string | number)[]

export type Config = v.InferOutput<typeof schema> & {
  /** An error at the line of this key. */
  problem(path: Path, message: string): EvalSetupError
}

/** The parser keeps no positions, so this finds the line that shares the most with the path. */
function lineOf(toml: string, path: Path): number {
  const keysOf = (dotted: string): string[] => dotted.split('.').map((key) => key.trim().replace(/^["']|["']$/g, ''))
  const counts = new Map<string, number>()
  let header: Path = []
  let best = { line: 1, shared: 0 }
  for (const [index, line] of toml.split('\n').entries()) {
    const [, brackets, name] = /^\s*(\[\[?)([\w.\s"'-]+)\]/.exec(line) ?? []
    if (name) counts.set(name, (counts.get(name) ?? -1) + 1)
    if (name) header = brackets === '[[' ? [...keysOf(name), counts.get(name) ?? 0] : keysOf(name)
    const [, key] = /^([^=#[]+)=/.exec(line) ?? []
    const here = key ? [...header, ...keysOf(key)] : header
    const differsAt = path.findIndex((step, depth) => step !== here[depth])
    const shared = differsAt < 0 ? path.length : differsAt
    if (shared > best.shared) best = { line: index + 1, shared }
  }
  return best.line
}

function parsed(toml: string, file: string): unknown {
  try {
    return parse(toml)
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    const [reason = ''] = error.message.replace('Invalid TOML document: ', '').split('\n')
    throw problemAt(file, error.line, `this is not TOML: ${excerpt(reason, 200)}.`)
  }
}

/** A key that is merely let through must not be a slip for one that sets a check or a limit. */
function refuseSlips(config: Config, data: Record<string, object | undefined>): void {
  const known = Object.keys(schema.entries)
  for (const key of Object.keys(data)) {
    const meant = !known.includes(key) && !key.includes('_') && nearest(key, known)
    if (meant) throw config.problem([key], `there is no table "${excerpt(key)}". Did you mean "${meant}"?`)
  }
  for (const name of ['', 'metadata', 'agent', 'verifier', 'environment', 'solution']) {
    for (const key of Object.keys((name ? data[name] : data) ?? {})) {
      const path = name ? [name, key] : [key]
      if (name === 'metadata' ? key === 'tableread' : Object.hasOwn(ours, key)) {
        throw config.problem(path, `"${path.join('.')}" would be ignored here. Checks go under [tableread].`)
      }
      const network =
        name === 'environment'
          ? ['network_mode', 'allow_internet']
          : name && name !== 'solution'
            ? ['network_mode']
            : []
      if (name !== 'metadata' && !network.includes(key) && /^(network|allow_?internet)/i.test(key)) {
        const cure = 'Write network_mode under [environment], [agent] or [verifier].'
        throw config.problem(path, `"${excerpt(path.join('.'))}" would be ignored. ${cure}`)
      }
      if (/^(agent|verifier)$/.test(name) && key !== 'timeout_sec' && /^time_?out/i.test(key)) {
        throw config.problem(path, `there is no key "${excerpt(key)}". Did you mean "timeout_sec"?`)
      }
    }
  }
}

export function readConfig(toml: string, file: string): Config {
  const problem = (path: Path, message: string): EvalSetupError => problemAt(file, lineOf(toml, path), message)
  const data = parsed(toml, file)
  const read = v.safeParse(schema, data)
  if (read.success) {
    const config = { ...read.output, problem }
    refuseSlips(config, data as Record<string, object>)
    return config
  }
  const issue = read.issues.find(({ expected }) => expected === 'never') ?? read.issues[0]
  const path = issue.path?.map(({ key }) => key as string | number) ?? []
  const name = excerpt(path.filter((key) => typeof key === 'string').join('.'))
  if (issue.expected === 'never') {
    const known = Object.keys(path.length > 2 ? ran.entries : ours)
    const help = didYouMean(String(path.at(-1)), known) || ` The keys are ${known.join(', ')}.`
    throw problem(path, `there is no key "${name}".${help}`)
  }
  if (issue.input === undefined) throw problem(path, `"${name}" is missing.`)
  throw problem(path, `"${name}" ${issue.message}. It is ${excerpt(JSON.stringify(issue.input))}.`)
}
