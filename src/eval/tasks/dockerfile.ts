import { join, posix } from 'node:path'
import { DockerfileParser, type ModifiableInstruction } from 'dockerfile-ast'
import { excerpt } from '../../text/words.ts'
import type { EvalSetupError } from '../errors.ts'
import { covers, type FileEntry, type Files, lineageOf, matches, problemAt, textOf } from './files.ts'

export const noBuilds = 'tableread builds and pulls no images. Run this task with Harbor, or leave it out.'

/** Where an agent begins. */
export interface StartingPoint {
  image?: string
  workdir: string
  files: Files
  env: Record<string, string>
}

interface Placed {
  entry: FileEntry
  line: number
}

/** They change neither the files nor how a command runs here. */
const harmless = new Set(['LABEL', 'MAINTAINER', 'CMD', 'EXPOSE', 'USER', 'STOPSIGNAL', 'SHELL', 'VOLUME'])

type KnownVariables = Readonly<Record<string, string | undefined>>

/** Fills `$NAME`, `${NAME}`, `${NAME:-if empty}` and `${NAME:+if not}`. Between quotes a backslash escapes less. */
function expanded(text: string, known: KnownVariables, isQuoted: boolean): string {
  return text.replace(/\\(.)|\$(\w+)|\$\{(\w+)(?::([-+])([^}]*))?\}/g, (whole, escaped, bare, braced, sign, other) => {
    if (escaped) return isQuoted && !'"$\\'.includes(escaped) ? whole : escaped
    const value = known[bare ?? braced] ?? ''
    return (sign === '-' && !value) || (sign === '+' && value) ? expanded(other, known, isQuoted) : value
  })
}

/** The parser's own words do not heed quotes, and those of its JSON form lose their spaces. */
function wordsOf(rest: string, known: KnownVariables): string[] {
  const listed = /^\[(\s*".*")\s*\]\s*$/s.exec(rest)?.[1]
  const plain = listed?.replace(/"\s*,\s*"/g, '" "') ?? rest
  return (plain.match(/(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(
      /'([^']*)'|"((?:\\.|[^"\\])*)"|(?:\\.|[^"'])+/g,
      (bare, literal, quoted) => literal ?? expanded(quoted ?? bare, known, quoted !== undefined),
    ),
  )
}

function withoutIgnored(context: Files, folder: string): Files {
  const list = context.get('.dockerignore')
  if (list?.type !== 'file') return context
  const lines = textOf(list.bytes, join(folder, '.dockerignore')).split('\n')
  const rules = lines.map((line) => line.trim()).filter((line) => /^[^#]/.test(line))
  const lastRule = (path: string): string | undefined => rules.findLast((rule) => covers(rule.replace(/^!/, ''), path))
  return new Map([...context].filter(([path]) => lastRule(path)?.startsWith('!') ?? true))
}

/** What one source of a COPY gives, by absolute path. A folder gives what it holds. */
function copied(context: Files, source: string, target: string, isFolder: boolean): [string, FileEntry][] {
  const glob = posix.join('/', source).replace(/^\/|\/$/g, '')
  return [...context].flatMap(([path, entry]): [string, FileEntry][] => {
    const root = glob === '' ? '' : lineageOf(path).find((part) => matches(glob, part))
    if (root === undefined) return []
    if (root !== path || entry.type === 'folder') return [[posix.join(target, path.slice(root.length)), entry]]
    return [[isFolder ? posix.join(target, posix.basename(path)) : target, entry]]
  })
}

function needsBuild(file: string, line: number, why: string): EvalSetupError {
  return problemAt(file, line, `this task needs an image build, because ${why}. ${noBuilds}`)
}

function filesIn(workdir: string, placed: ReadonlyMap<string, Placed>, file: string): Files {
  const files = new Map<string, FileEntry>()
  for (const [path, { entry, line }] of placed) {
    const inside = posix.relative(workdir, path)
    if (inside.split('/')[0] === '..') {
      throw needsBuild(file, line, `it copies ${excerpt(path)} outside ${excerpt(workdir)}`)
    }
    for (const part of inside ? lineageOf(inside) : []) {
      const wanted: FileEntry = part === inside ? entry : { type: 'folder' }
      const isClash = ((files.get(part) ?? wanted).type === 'folder') !== (wanted.type === 'folder')
      if (isClash) throw problemAt(file, line, `"${excerpt(part)}" would be both a file and a folder.`)
      files.set(part, wanted)
    }
  }
  return files
}

/** Follows a Dockerfile that only names an image, sets variables and copies files into its working directory. */
export function followDockerfile(folder: string, all: Files, dockerfile: Buffer, givenWorkdir?: string): StartingPoint {
  const file = join(folder, 'Dockerfile')
  const context = withoutIgnored(all, folder)
  const placed = new Map<string, Placed>()
  const env: Record<string, string> = {}
  const known: Record<string, string | undefined> = { PATH: process.env.PATH }
  let image: string | undefined
  let cwd = '/'
  for (const instruction of DockerfileParser.parse(textOf(dockerfile, file)).getInstructions()) {
    const line = instruction.getRange().start.line + 1
    const word = instruction.getKeyword()
    const rest = instruction.getArgumentsContent() ?? ''
    const words = wordsOf(rest, known)
    if (word === 'FROM' && image === undefined) image = words[0] ?? ''
    else if (word === 'WORKDIR') cwd = posix.resolve(cwd, words.join(' '))
    else if (word === 'ENV' || word === 'ARG') {
      const pairs = words[0]?.includes('=') ? words : [`${words[0]}=${words.slice(1).join(' ')}`]
      for (const [name = '', ...value] of pairs.map((pair) => pair.split('='))) {
        known[name] = value.join('=')
        if (word === 'ENV') env[name] = value.join('=')
      }
    } else if (word === 'COPY' || word === 'ADD') {
      const flags = new Map(
        (instruction as ModifiableInstruction).getFlags().map((flag) => [flag.getName(), flag.getValue()]),
      )
      const fetchesOrUnpacks = word === 'ADD' && /:\/\/|\.t(ar|gz)\b/.test(rest)
      const isPlain =
        !['from', 'parents', 'exclude'].some((name) => flags.has(name)) && !rest.includes('<<') && !fetchesOrUnpacks
      if (!isPlain) throw needsBuild(file, line, `this ${word} does more than copy the task's own files`)
      const destination = words.pop() ?? ''
      if (words.length === 0) throw problemAt(file, line, `${word} needs a source and a destination.`)
      const target = posix.resolve(cwd, destination)
      const isFolder =
        destination.endsWith('/') || target === cwd || placed.keys().some((path) => path.startsWith(`${target}/`))
      const executable = /^0?[1357]|\+x/.test(flags.get('chmod') ?? '')
      for (const source of words) {
        const found = copied(context, source, target, isFolder)
        if (found.length === 0) throw problemAt(file, line, `there is no "${excerpt(source)}" beside the Dockerfile.`)
        for (const [path, entry] of found) {
          placed.set(path, { line, entry: executable && entry.type === 'file' ? { ...entry, executable } : entry })
        }
      }
    } else if (word === 'FROM') throw needsBuild(file, line, 'it has a second stage')
    else if (/^(RUN|ENTRYPOINT|ONBUILD|HEALTHCHECK)$/.test(word))
      throw needsBuild(file, line, `of "${word} ${excerpt(rest, 60)}"`)
    else if (!harmless.has(word)) throw problemAt(file, line, `"${excerpt(word)}" is not a Dockerfile instruction.`)
  }
  const workdir = givenWorkdir ?? (cwd === '/' ? '/app' : cwd)
  return { image, workdir, files: filesIn(workdir, placed, file), env }
}
