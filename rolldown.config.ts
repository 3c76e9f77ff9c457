import { defineConfig } from 'rolldown'
import manifest from './package.json' with { type: 'json' }

// Node takes longer to find and link many small modules than to run them, and each test file pays that again.
// The entry points share chunks, so that each class, such as ModelError, exists once.

const built = [
  ...Object.values(manifest.exports).flatMap((entry) => (typeof entry === 'string' ? [] : entry.default)),
  manifest.bin.tableread,
]
const names = built.map((path) => path.replace(/^(\.\/)?dist\/|\.js$/g, ''))

export default defineConfig({
  input: Object.fromEntries(names.map((name) => [name, `./src/${name}.ts`])),
  platform: 'node',
  // Every package stays outside, except the compiler's own helpers.
  external: /^(?!@oxc-project\/)[\w@]/,
  transform: { target: 'es2023' },
  // Chunks lie as deep as src/cli/package.ts, which reads ../../package.json.
  output: { dir: 'dist', cleanDir: true, chunkFileNames: 'chunks/[name]-[hash].js' },
})
