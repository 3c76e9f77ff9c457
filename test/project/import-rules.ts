import { posix } from 'node:path'

/**
 * What each folder of src/ may import besides itself. The longest folder that holds a file gives its rule,
 * and a file in no folder of the table is an error. `outside` lists the only packages and `node:` modules allowed.
 */
const rules: Record<string, { ours: string[]; outside?: string[] }> = {
  'model/': { ours: [], outside: [] },
  'text/': { ours: [] },
  'secrets/': { ours: ['model/', 'text/'] },
  'sqlite/': { ours: [] },
  'process/': { ours: ['secrets/', 'text/'] },
  'schema/': { ours: ['model/', 'text/'] },
  'bench/': { ours: ['secrets/', 'model/', 'text/', 'process/', 'schema/'] },
  'bench/wire/': { ours: ['model/', 'text/', 'bench/script/'], outside: ['valibot', 'node:crypto', 'node:util'] },
  'bench/wire/bedrock/': {
    ours: ['model/', 'text/', 'bench/script/', 'bench/wire/'],
    outside: ['valibot', '@smithy/eventstream-codec'],
  },
  'runtime/': { ours: ['sqlite/', 'secrets/', 'model/', 'text/', 'process/', 'schema/'] },
  'runtime/core/': { ours: ['model/', 'text/'], outside: [] },
  'providers/': { ours: ['secrets/', 'model/', 'text/'] },
  'telemetry/': { ours: ['secrets/', 'model/', 'text/', 'runtime/'] },
  'telemetry/timeline/': { ours: ['secrets/', 'model/', 'text/', 'runtime/', 'bench/record/transcript.ts'] },
  'judge/': { ours: ['secrets/', 'model/', 'text/', 'schema/'] },
  'retrieval/': { ours: ['secrets/', 'sqlite/', 'model/', 'text/', 'schema/', 'judge/'] },
  'bench/retrieval/': { ours: ['text/', 'bench/script/', 'retrieval/port.ts'] },
  'probe/': { ours: ['secrets/', 'model/', 'text/', 'schema/', 'judge/', 'providers/'] },
  'explore/': { ours: ['model/', 'text/', 'secrets/', 'process/', 'bench/'] },
  // Laws are pure functions of the ledger, and moves know no host.
  'explore/laws/': {
    ours: ['model/', 'text/', 'bench/script/', 'explore/report.ts', 'explore/world/'],
    outside: ['node:util'],
  },
  'explore/moves/': { ours: ['model/', 'text/', 'bench/', 'explore/report.ts', 'explore/world/'], outside: [] },
  'cli/': { ours: [''] },
  'eval/': { ours: [''] },
  'index.ts': { ours: ['model/', 'bench/'] },
}

/** Globals through which code could do I/O without an import. */
const ioGlobals = /(?<![\w.'"`])(?:fetch\(|process\.\w|console\.\w|set(?:Timeout|Interval|Immediate)\()/
const pure = ['explore/laws/', 'explore/moves/', 'bench/wire/', 'runtime/core/']

/** Source text by path from src/. */
export type Sources = Record<string, string>

const withoutComments = (source: string) => source.replace(/^\s*(?:\/\/|\/\*|\*).*$/gm, '')

/** Static, type-only, bare, re-exported and dynamic imports. Ours come back as paths from src/. */
function importsOf(file: string, source: string): { ours: boolean; target: string }[] {
  const pattern = /(?:^(?:import|export)\b[\w\s{},*$]*?\bfrom |^import |\bimport\(\s*)'([^']+)'/gm
  return [...withoutComments(source).matchAll(pattern)].map(([, name]) => {
    if (/^tableread(\/|$)/.test(name)) return { ours: true, target: name }
    return name.startsWith('.')
      ? { ours: true, target: posix.join(posix.dirname(file), name) }
      : { ours: false, target: name }
  })
}

export function brokenRules(sources: Sources): string[] {
  return Object.entries(sources).flatMap(([file, source]) => {
    const [folder] = Object.keys(rules)
      .filter((folder) => file.startsWith(folder))
      .sort((a, b) => b.length - a.length)
    if (!folder) return `${file} is in no folder of the table in test/project/import-rules.ts`
    const { ours, outside } = rules[folder]
    const allowed = (found) =>
      found.ours
        ? [folder, ...ours].some((start) => found.target.startsWith(start))
        : (outside?.includes(found.target) ?? true)
    const broken = importsOf(file, source).flatMap((found) =>
      allowed(found) ? [] : `${file} may not import ${found.target}`,
    )
    const io = pure.includes(folder) && withoutComments(source).match(ioGlobals)
    return io ? [...broken, `${file} may not use ${io[0]}`] : broken
  })
}

function cyclesOf(edges: Map<string, Set<string>>): string[] {
  const cycles: string[] = []
  const done = new Set<string>()
  const walk = (node: string, trail: string[]) => {
    if (trail.includes(node)) cycles.push([...trail.slice(trail.indexOf(node)), node].join(' → '))
    if (trail.includes(node) || done.has(node)) return
    for (const next of edges.get(node) ?? []) walk(next, [...trail, node])
    done.add(node)
  }
  for (const node of edges.keys()) walk(node, [])
  return cycles
}

/** Between files, and between folders that stand side by side, at any depth. */
export function cyclesIn(sources: Sources): string[] {
  const edges = new Map<string, Set<string>>()
  const files = new Map<string, Set<string>>()
  const link = (graph, from, to) => graph.set(from, (graph.get(from) ?? new Set()).add(to))
  for (const [file, source] of Object.entries(sources)) {
    for (const { target } of importsOf(file, source).filter((found) => found.ours && found.target in sources)) {
      link(files, file, target)
      const [from, to] = [file.split('/'), target.split('/')]
      const depth = from.findIndex((part, at) => part !== to[at]) + 1
      if (from.length > depth && to.length > depth)
        link(edges, ...[from, to].map((path) => `${path.slice(0, depth).join('/')}/`))
    }
  }
  return [...cyclesOf(files), ...cyclesOf(edges)]
}
