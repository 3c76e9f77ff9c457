import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineConfig, type Plugin } from 'rolldown'
import manifest from './package.json' with { type: 'json' }

// The engine that the Python wheel carries: the command, with every package that it can reach, optional peers too,
// since there is no node_modules beside it. clients/python/hatch_build.py runs this.

function noticeOf(folder: string): string {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), 'utf8').trim())
  // Some packages have their licence only at the end of the README.
  const readme = readdirSync(folder).find((file) => /^readme/i.test(file))
  const inReadme = readme && /^#+ licen[cs]e\b.*/ims.exec(readFileSync(join(folder, readme), 'utf8'))?.[0].trim()
  const head = `${name} ${version} (${license})${author ? `, by ${author.name ?? author}` : ''}`
  return [head, ...(texts.length > 0 ? texts : inReadme ? [inReadme] : [])].join('\n\n')
}

const papers: Plugin = {
  name: 'papers',
  generateBundle() {
    const folders = [...this.getModuleIds()].flatMap(
      (id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0] ?? [],
    )
    const notices = [...new Set([...new Set(folders)].map(noticeOf))].sort()
    const { name, version, type } = manifest
    this.emitFile({ type: 'asset', fileName: 'LICENSES.txt', source: `${notices.join(`\n\n${'='.repeat(80)}\n\n`)}\n` })
    // hatch_build.py puts the manual beside the bundle.
    const source = JSON.stringify({ name, version, type, directories: { doc: '../docs' } })
    this.emitFile({ type: 'asset', fileName: 'package.json', source })
  },
}

/** A package that the source loads only when it is needed is hidden from a bundler, unless the call is a plain `require`. */
const lazyPackages: Plugin = {
  name: 'lazy-packages',
  transform: {
    filter: { id: { exclude: /node_modules/ }, code: 'createRequire' },
    handler: (code) => code.replace(/createRequire\(import\.meta\.url\)(?=\(\s*'[@\w])/g, 'require'),
  },
}

export default defineConfig({
  input: { bin: './src/cli/bin.ts' },
  platform: 'node',
  // pg loads it only when asked to.
  external: ['pg-native'],
  // The main file of jsonc-parser hides its imports from a bundler.
  resolve: { mainFields: ['module', 'main'] },
  transform: { target: 'es2023' },
  plugins: [lazyPackages, papers],
  // An import that is not found would be left for the user's machine to fail on.
  onLog: (level, log, handle) => handle(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
  // Chunks lie as deep as src/cli/package.ts, which reads ../../package.json.
  output: {
    dir: 'clients/python/src/tableread/_bundle',
    cleanDir: true,
    entryFileNames: '[name].js',
    chunkFileNames: 'dist/chunks/[name]-[hash].js',
  },
})
