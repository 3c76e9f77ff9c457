import { readFileSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { defineConfig, type Plugin } from 'rolldown'
import manifest from './package.json' with { type: 'json' }

// Node takes longer to find and link many small modules than to run them, and each test file pays that again.
// The entry points share chunks, so that each class, such as ModelError, exists once.

const built = [
  ...Object.values(manifest.exports).flatMap((entry) => (typeof entry === 'string' ? [] : entry.default)),
  manifest.bin.tableread,
]
const names = built.map((path) => path.replace(/^(\.\/)?dist\/|\.js$/g, ''))

/**
 * Left alone, the bundler makes a chunk for each set of entry points that share code, which is over forty for the mock.
 * Each of these takes the files that it names and all that they import, except what an earlier one took. A file that
 * starts workers on its own URL must stay out of them.
 */
const groups = [
  { name: 'common', test: /src.(secrets.masker|text.(options|utf8)|model.(errors|items|model|shared-history))\.ts$/ },
  { name: 'script', test: /src.bench.script.(assertions|load|parts|scripted-model)\.ts$/ },
  { name: 'mock', test: /src.bench.server.mock-provider\.ts$/ },
]

/** A CommonJS file goes beside the chunks, so that it keeps its own `require`. */
const commonJs: Plugin = {
  name: 'common-js',
  resolveId: {
    filter: { id: /\.cjs$/ },
    handler(source, importer = '') {
      const fileName = `chunks/${basename(source)}`
      this.emitFile({ type: 'asset', fileName, source: readFileSync(resolve(dirname(importer), source)) })
      return { id: `./${basename(source)}`, external: 'absolute' }
    },
  },
}

export default defineConfig({
  input: Object.fromEntries(names.map((name) => [name, `./src/${name}.ts`])),
  platform: 'node',
  // Every package stays outside, except the compiler's own helpers.
  external: /^(?!@oxc-project\/)[\w@]/,
  transform: { target: 'es2023' },
  plugins: [commonJs],
  output: {
    dir: 'dist',
    cleanDir: true,
    // Chunks lie as deep as src/cli/package.ts, which reads ../../package.json.
    chunkFileNames: 'chunks/[name]-[hash].js',
    codeSplitting: { groups },
    // Editors read them in the declaration files.
    comments: { jsdoc: false },
  },
})
