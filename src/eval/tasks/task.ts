import { readFile, realpath, stat } from 'node:fs/promises'
import { basename, join, posix } from 'node:path'
import { uncompared } from '../../process/file-tree.ts'
import { excerpt } from '../../text/words.ts'
import { type Config, readConfig } from './config.ts'
import { followDockerfile, noBuilds, type StartingPoint } from './dockerfile.ts'
import { type Budget, covers, digestOf, type Files, isCompared, problemAt, readFiles, spend, textOf } from './files.ts'

type Variables = Record<string, string>

/** `tests/` or `solution/`. */
export interface Scripts {
  files: Files
  /** The name and the text of the one that is run. */
  main: string
  text: string
  env: Variables
}

export interface Task extends StartingPoint {
  name: string
  /** With no link in it. */
  folder: string
  /** Of all that can change a verdict, so not of the solution. */
  digest: string
  instruction: string
  tests: Scripts
  solution?: Scripts
  timeoutsMs: { agent: number; tests: number }
  offline: { agent: boolean; tests: boolean }
  /** The keys that size a container, such as `cpus`. Nearly every Harbor task has them. */
  sizes: string[]
  unchanged: string[]
  ran: { command: string; exitCode: number }[]
  rubric: string[]
}

const defaultTimeoutSeconds = 600
const reservedFolders = /^\/((tests|solution|logs|proc|dev|sys|bin|sbin|lib|lib64|etc)(\/|$)|(usr|tmp)?$)/

async function readText(file: string, budget: Budget, purpose: string): Promise<string> {
  const stats = await stat(file).catch(() => undefined)
  if (!stats?.isFile()) throw problemAt(file, undefined, `there is no such file. ${purpose}`)
  spend(budget, stats.size, file)
  return textOf(await readFile(file), file)
}

/** Harbor fills `${NAME}` and `${NAME:-default}` from the host. Here a task gets only what the user has passed on. */
function filled(config: Config, table: 'environment' | 'verifier' | 'solution', passed: Variables): Variables {
  const entries = Object.entries(config[table].env).map(([name, value]) => {
    const [, wanted, fallback] = /^\$\{(\w+)(?::-(.*))?\}$/s.exec(value) ?? []
    const found = wanted ? (passed[wanted] ?? fallback) : value
    if (found !== undefined) return [name, found]
    throw config.problem([table, 'env', name], `this task asks for your ${wanted}. To allow it, add --env ${wanted}.`)
  })
  return Object.fromEntries(entries)
}

function readScripts(folder: string, main: string, budget: Budget): Omit<Scripts, 'env'> | undefined {
  const files = readFiles(folder, budget, 'follow')
  // A shell takes a carriage return for part of a word. Latin-1 leaves every other byte as it is.
  for (const [path, entry] of files) {
    if (entry.type !== 'file' || !path.endsWith('.sh')) continue
    const clean = entry.bytes
      .toString('latin1')
      .replace(/^\xef\xbb\xbf|\r(?=\n)/g, '')
      .replaceAll('\r', '\n')
    files.set(path, { ...entry, bytes: Buffer.from(clean, 'latin1'), executable: true })
  }
  const script = files.get(main)
  return script?.type === 'file' ? { files, main, text: textOf(script.bytes, join(folder, main)) } : undefined
}

type Need = [isPresent: unknown, path: string[], what: string]

/** A task that ran without one of these would not be the task that its author wrote. */
function refuseUnenforced(config: Config): void {
  const { gpus, tpu, os, mcp_servers: servers, healthcheck, skills_dir: skills } = config.environment
  const { environment_mode: mode, collect } = config.verifier
  const ofEachTable = (['environment', 'agent', 'verifier'] as const).flatMap((name): Need[] => {
    const { network_mode: network, allowed_hosts: hosts, user } = config[name]
    return [
      [network === 'allowlist', [name, 'network_mode'], 'a network allowlist'],
      [Array.isArray(hosts) ? hosts.length : hosts, [name, 'allowed_hosts'], 'a network allowlist'],
      [user !== undefined, [name, 'user'], 'a user account of its choice'],
    ]
  })
  const needs: Need[] = [
    ...ofEachTable,
    [mode !== undefined && mode !== 'shared', ['verifier', 'environment_mode'], 'a separate environment for its tests'],
    [Array.isArray(collect) && collect.length, ['verifier', 'collect'], 'commands that collect its artifacts'],
    [tpu, ['environment', 'tpu'], 'a TPU'],
    [skills, ['environment', 'skills_dir'], 'skills installed in the agent'],
    [Array.isArray(config.steps) && config.steps.length, ['steps'], 'several steps'],
    [gpus, ['environment', 'gpus'], 'a GPU'],
    [/^windows$/i.test(String(os)), ['environment', 'os'], 'a Windows container'],
    [Array.isArray(servers) && servers.length, ['environment', 'mcp_servers'], 'MCP servers'],
    [healthcheck, ['environment', 'healthcheck'], 'a running service'],
    [config.verifier.environment, ['verifier', 'environment'], 'a separate environment for its tests'],
  ]
  const [, path, what] = needs.find(([present]) => present) ?? []
  if (path) throw config.problem(path, `this task needs ${what}, which tableread does not provide. Run it with Harbor.`)
}

function readStart(folder: string, config: Config, budget: Budget): StartingPoint {
  const files = readFiles(folder, budget, 'keep')
  const { docker_image: image, workdir: typed } = config.environment
  const workdir = typed && posix.resolve(typed)
  const compose = ['docker-compose.yaml', 'docker-compose.yml'].find((name) => files.has(name))
  if (compose) throw problemAt(join(folder, compose), 1, `this task needs containers. ${noBuilds}`)
  const dockerfile = files.get('Dockerfile')
  if (dockerfile?.type === 'link') throw problemAt(join(folder, 'Dockerfile'), undefined, 'it must not be a link.')
  if (dockerfile?.type === 'file') return followDockerfile(folder, files, dockerfile.bytes, workdir)
  if (image && files.size === 0) {
    throw config.problem(['environment', 'docker_image'], `all that this task starts with is in an image. ${noBuilds}`)
  }
  return { image, workdir: workdir ?? '/app', files, env: {} }
}

function unchangedOf(config: Config, { workdir, files }: StartingPoint): string[] {
  return config.tableread.unchanged.map((typed) => {
    const pattern = typed.startsWith(`${workdir}/`) ? typed.slice(workdir.length + 1) : typed
    const matched = [...files.keys()].filter((path) => covers(pattern, path))
    if (matched.some(isCompared)) return pattern
    const why =
      matched.length > 0
        ? `matches only files that are never compared, because tools rewrite them: those in ${uncompared.join(', ')}.`
        : 'matches no starting file. Give a path or a glob from the working directory.'
    throw config.problem(['tableread', 'unchanged'], `"${excerpt(typed)}" ${why}`)
  })
}

export async function readTask(folder: string, budget: Budget, passed: Variables): Promise<Task> {
  const at = (...names: string[]): string => join(folder, ...names)
  const toml = await readText(at('task.toml'), budget, 'Every task has one, though it may be empty.')
  const config = readConfig(toml, at('task.toml'))
  refuseUnenforced(config)
  const instruction = await readText(at('instruction.md'), budget, 'It holds what the agent is asked to do.')
  if (!instruction.trim()) throw problemAt(at('instruction.md'), 1, 'it is empty. Write what the agent is to do.')
  const tests = readScripts(at('tests'), 'test.sh', budget)
  if (!tests)
    throw problemAt(at('tests/test.sh'), undefined, 'there is no such file. It decides whether a trial passes.')
  if (!/^\s*[^#\s]/m.test(tests.text)) throw problemAt(at('tests/test.sh'), 1, 'it is empty, so any agent would pass.')
  const solution = readScripts(at('solution'), 'solve.sh', budget)
  const start = readStart(at('environment'), config, budget)
  if (reservedFolders.test(start.workdir)) {
    throw problemAt(folder, undefined, `${excerpt(start.workdir)} cannot be the working directory. Use /app.`)
  }
  const { agent, verifier, environment, tableread } = config
  const network = environment.network_mode ?? (environment.allow_internet === false ? 'no-network' : 'public')
  const milliseconds = (seconds = defaultTimeoutSeconds): number => Math.ceil(seconds * 1000)
  return {
    ...start,
    name: basename(folder),
    folder: await realpath(folder),
    digest: digestOf(
      toml,
      instruction,
      tests.files,
      start.files,
      JSON.stringify([start.workdir, { ...start.env, PATH: 0 }]),
    ),
    instruction,
    env: { ...start.env, ...filled(config, 'environment', passed) },
    tests: { ...tests, env: filled(config, 'verifier', passed) },
    solution: solution && { ...solution, env: filled(config, 'solution', passed) },
    timeoutsMs: { agent: milliseconds(agent.timeout_sec), tests: milliseconds(verifier.timeout_sec) },
    offline: {
      agent: (agent.network_mode ?? network) === 'no-network',
      tests: (verifier.network_mode ?? network) === 'no-network',
    },
    sizes: Object.keys(environment).filter((key) => /^(cpus|(memory|storage)(_mb)?)$/.test(key)),
    unchanged: unchangedOf(config, start),
    ran: tableread.ran.map(({ command, exit_code: exitCode }) => ({ command, exitCode })),
    rubric: tableread.rubric,
  }
}
