import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, posix, resolve } from 'node:path'
import { execa } from 'execa'
import { parseScript } from '../../src/bench/script/load.ts'

export interface Page {
  path: string
  text: string
}

const fence = /^( *)```(\w*).*\n([\s\S]*?)^\1```$/gm
const lineAt = (text: string, offset: number) => text.slice(0, offset).split('\n').length

/** Each block follows as many blank lines as stand above it, so a checker's line numbers are the page's. */
export function blocksIn(pages: Page[], language: RegExp): { path: string; code: string }[] {
  return pages.flatMap(({ path, text }) =>
    [...text.matchAll(fence)]
      .filter((match) => language.test(match[2]))
      .map((match) => ({ path, code: '\n'.repeat(lineAt(text, match.index)) + match[3] })),
  )
}

/** Gives `work` a project that has installed the built package, and whatever the clone has. */
export async function inProject<Result>(work: (project: string) => Promise<Result>): Promise<Result> {
  const scratch = mkdtempSync(join(tmpdir(), 'docs-'))
  const project = join(scratch, 'project')
  try {
    mkdirSync(join(project, 'node_modules'), { recursive: true })
    symlinkSync(resolve('node_modules'), join(scratch, 'node_modules'), 'junction')
    symlinkSync(resolve('.'), join(project, 'node_modules', 'tableread'), 'junction')
    return await work(project)
  } finally {
    rmSync(scratch, { recursive: true })
  }
}

/** Type-checks each block as a module of such a project. */
export function typeErrors(pages: Page[]): Promise<string[]> {
  const blocks = blocksIn(pages, /^(ts|typescript)$/)
  return inProject(async (project) => {
    for (const [index, { code }] of blocks.entries()) writeFileSync(join(project, `${index}.mts`), code)
    // A block may import the example's agent as './agent.ts'.
    const compilerOptions = {
      rootDirs: [project, resolve('examples/first-test')],
      allowImportingTsExtensions: true,
      rewriteRelativeImportExtensions: false,
    }
    writeFileSync(
      join(project, 'tsconfig.json'),
      JSON.stringify({ extends: resolve('tsconfig.json'), compilerOptions, include: ['*.mts'] }),
    )
    const { all, failed } = await execa('tsc', ['--pretty', 'false'], {
      cwd: project,
      preferLocal: true,
      localDir: resolve('.'),
      all: true,
      reject: false,
    })
    if (!failed) return []
    return all
      .split(/\n(?=\S)/)
      .map((error) => error.replace(/^(\d+)\.mts\((\d+),\d+\)/, (_, index, line) => `${blocks[index].path}:${line}`))
  })
}

export async function scriptErrors(pages: Page[]): Promise<string[]> {
  const loads = blocksIn(pages, /^ya?ml$/).map(({ path, code }) => parseScript(code, path))
  return (await Promise.allSettled(loads)).flatMap((load) => (load.status === 'rejected' ? load.reason.message : []))
}

function anchorsIn(text: string): string[] {
  const headings = [...text.replace(fence, '').matchAll(/^#+ (.+)$/gm)]
  return headings.map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )
}

/** The files that `npm pack` takes. It is told to build nothing, since other tests are loading dist/. */
export async function packedFiles(): Promise<string[]> {
  const { stdout } = await execa('npm', ['pack', '--dry-run', '--json', '--silent', '--ignore-scripts'])
  return Object.values(JSON.parse(stdout))[0].files.map(({ path }) => path)
}

/** A link must lead to one of `files`, or to a folder of them. */
export function deadLinks(pages: Page[], files: string[]): string[] {
  return pages.flatMap(({ path, text }) => {
    const prose = text.replace(fence, (block) => block.replace(/.+/g, '')).replace(/`[^`\n]*`/g, '')
    return [...prose.matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].flatMap((link) => {
      const [, file, anchor] = link
      const target = posix.join(posix.dirname(path), decodeURI(file), '.')
      const place = `${path}:${lineAt(prose, link.index)}: the link ${link[0].slice(1)}`
      if (!existsSync(target)) return `${place} leads nowhere`
      if (file && !files.some((packed) => `${packed}/`.startsWith(`${target}/`))) {
        return `${place} leads out of the package. Write it as a plain path, or add it to "files" in package.json`
      }
      const hasAnchor = !anchor || anchorsIn(file ? readFileSync(target, 'utf8') : text).includes(anchor)
      return hasAnchor ? [] : `${place} leads to no heading`
    })
  })
}
